#include "planner/image_plan.hpp"

#include <fcntl.h>

namespace berm {
namespace {

Fd open_in_image(const Image& image, const Path& path) {
    for (const auto& layer : image.layers) {
        // An upper layer lacks the link from /bin to /usr/bin.
        for (const auto& place : {path, Path("/usr") / path.relative_to("/")}) {
            auto file = open_in_root(open_file(layer, O_PATH).value_or(Fd()), place, O_PATH).value_or(Fd());
            if (file && S_ISREG(status_of(file, "").value_or(FileStatus{}).st_mode)) return file;
            if (layer == image.layers.back()) break;
        }
    }
    return {};
}

// The first link in the image on the way to `place`; empty if there is none.
Path link_on_way(const Image& image, const Path& place) {
    Path way = "/";
    for (const auto name : split(place.str(), '/')) {
        way = way / name;
        const auto is_link = [&](const Path& layer) { return read_link(layer / way.relative_to("/")).has_value(); };
        if (std::ranges::any_of(image.layers, is_link)) return way;
    }
    return {};
}

}  // namespace

std::vector<Share> shares_of(const Image& image, const std::vector<Path>& mounted) {
    std::vector<Share> shares;
    for (const auto& name : names_in(image.layers.back())) {
        const auto mode = status_of(image.layers.back() / name).value_or(FileStatus{}).st_mode;
        if (is_made_by_sandbox(name) || S_ISLNK(mode)) continue;
        std::vector<Path> sources;
        for (const auto& layer : image.layers) {
            if ((status_of(layer / name).value_or(FileStatus{}).st_mode & S_IFMT) == (mode & S_IFMT))
                sources.push_back(layer / name);
        }
        Share share{.source = sources.front(),
                    .target = Path("/") / name,
                    .personal = true,
                    .is_system = true,
                    .beneath = {sources.begin() + 1, sources.end()}};
        // /etc/profile would reset PATH in the login shells that agents start.
        if (name == "etc") share.hidden = {"profile"};
        // An engine would follow a link on the way to a mount, wherever it leads.
        for (const auto& place : mounted) {
            if (const auto link = link_on_way(image, place); share.target.contains(link) && link != share.target &&
                                                             !contains(share.hidden, link.relative_to(share.target)))
                share.hidden.push_back(link.relative_to(share.target));
        }
        shares.push_back(std::move(share));
    }
    return shares;
}

bool has_file(const Image& image, const Path& path) {
    return path.is_absolute() && open_in_image(image, path);
}

std::string start_of_file_in(const Image& image, const Path& file) {
    const auto found = open_in_image(image, file);
    const auto opened = open_file(fmt::format("/proc/self/fd/{}", found.get()), O_RDONLY).value_or(Fd());
    return read_some(opened.get()).value_or("");
}

}  // namespace berm
