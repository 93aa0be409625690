#include "workspace/import/tracked.hpp"

namespace berm {

TrackedFile tracked_file_of(const IndexFile& index, const IndexFile::Entry& entry) {
    return {IndexFile::mode_of(entry), index.object_of(entry), index.is_sparse(entry)};
}

std::optional<TrackedFile> Tracked::find(const Path& path) const {
    if (const auto added = added_.find(path); added != added_.end()) return added->second;
    const auto* entry = start_.find(path.str());
    return entry != nullptr ? std::optional(tracked_file_of(start_, *entry)) : std::nullopt;
}

bool Tracked::has_any_beneath(const Path& folder) const {
    return !start_.beneath(folder).empty() || !added_beneath(folder, 1).empty();
}

std::vector<Path> Tracked::checked_out_beneath(const Path& folder) const {
    auto paths = added_beneath(folder, added_.size());
    for (const auto& entry : start_.beneath(folder)) {
        if (!start_.is_sparse(entry)) paths.emplace_back(entry.path);
    }
    return paths;
}

std::vector<Path> Tracked::added_beneath(const Path& folder, std::size_t most) const {
    std::vector<Path> paths;
    // A path never ends in a slash, so the search begins at the least name that the folder could hold.
    for (auto added = added_.lower_bound(folder / "\x01");
         added != added_.end() && folder.contains(added->first) && paths.size() < most; ++added)
        paths.push_back(added->first);
    return paths;
}

}  // namespace berm
