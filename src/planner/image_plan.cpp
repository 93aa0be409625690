#include "planner/image_plan.hpp"

#include <fcntl.h>

#include <set>

#include "base/tree.hpp"
#include "planner/accounts.hpp"
#include "planner/layer_paths.hpp"

namespace berm {
namespace {

// The plain file that a path leads to. The host follows no link, so none leads out of the image.
std::optional<Path> file_in(const Image& image, const Path& path) {
    const auto place = resolved_in(image.layers, path);
    const auto found = place ? entry_at(image, *place) : std::nullopt;
    return found && S_ISREG(status_of(*found).value_or(FileStatus{}).st_mode) ? found : std::nullopt;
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

std::vector<Path> folders_at(const Image& image, const Path& path) {
    auto parts = parts_at(image.layers, path);
    return parts.empty() || is_real_folder(parts.front()) ? parts : std::vector<Path>{};
}

std::optional<Path> entry_at(const Image& image, const Path& path) {
    const auto parts = parts_at(image.layers, path);
    return parts.empty() ? std::nullopt : std::optional(parts.front());
}

std::string value_in_image(const Image& image, std::string_view name) {
    const auto* entry =
        last_where(image.config.environment, [&](const std::string& one) { return cut(one, '=').first == name; });
    if (entry != nullptr) return std::string(cut(*entry, '=').second);
    return name == "PATH" ? usual_path_of_images : "";
}

void add_accounts_of_setup(Plan& plan) {
    if (!plan.image || plan.workspace.setup.empty()) return;
    const Image written{.layers = {plan.workspace.setup / "shares"}};
    for (auto& file : plan.system_files) {
        if (file.path == "/etc/passwd" || file.path == "/etc/group")
            file.content += other_accounts(start_of_file_in(written, file.path), file.content);
    }
}

std::vector<Share> shares_of(const Image& image, const std::vector<Path>& mounted) {
    std::set<std::string> tops;
    for (const auto& layer : image.layers) {
        for (const auto& name : names_in(layer)) tops.insert(name);
    }
    std::vector<Share> shares;
    for (const auto& name : tops) {
        const auto topmost = entry_at(image, Path("/") / name);
        if (is_made_by_sandbox(name) || !topmost || read_link(*topmost)) continue;
        const auto sources = is_real_folder(*topmost) ? folders_at(image, Path("/") / name) : std::vector{*topmost};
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
    return path.is_absolute() && file_in(image, path);
}

std::string start_of_file_in(const Image& image, const Path& file) {
    const auto opened = open_file(file_in(image, file).value_or(""), O_RDONLY | O_NOFOLLOW).value_or(Fd());
    return read_some(opened.get()).value_or("");
}

}  // namespace berm
