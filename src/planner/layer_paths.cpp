#include "planner/layer_paths.hpp"

#include "base/tree.hpp"

namespace berm {
namespace {

std::vector<Path> parts_named(const std::vector<Path>& folders, std::string_view name) {
    std::vector<Path> parts;
    for (const auto& folder : folders) {
        const auto status = name != ".." && is_real_folder(folder) ? status_of(folder / name) : std::nullopt;
        if (!status) continue;
        const bool merges = S_ISDIR(status->st_mode);
        if (merges || (parts.empty() && !is_whiteout(*status))) parts.push_back(folder / name);
        if (!merges || is_opaque(folder / name)) break;
    }
    return parts;
}

}  // namespace

std::vector<Path> parts_at(const std::vector<Path>& layers, const Path& path) {
    auto parts = layers;
    for (const auto name : split(path.str(), '/')) parts = parts_named(parts, name);
    return parts;
}

Result<Path> resolved_in(const std::vector<Path>& layers, const Path& path) {
    constexpr int most_links = 40;
    Path reached;
    auto rest = path.str();
    for (int links = 0; !rest.empty();) {
        const std::string name(cut(rest, '/').first);
        rest.erase(0, name.size() + 1);
        if (name == "..") reached = reached.parent();
        if (name.empty() || name == "." || name == "..") continue;
        const auto parts = parts_at(layers, reached / name);
        const auto text = parts.empty() ? "" : read_link(parts.front()).value_or("");
        if (text.empty()) {
            reached = reached / name;
            continue;
        }
        if (++links > most_links) return fail("{} leads through too many links", path);
        if (text.starts_with('/')) reached = {};
        rest.insert(0, text + "/");
    }
    return reached;
}

}  // namespace berm
