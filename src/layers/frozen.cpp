#include "layers/frozen.hpp"

#include "base/digest.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

// Each root is a mount, and 5,000 took 0.8 s. Past this, the gate alone decides.
constexpr std::size_t most_frozen_roots = 400;

Result<std::string> list_frozen_roots(const Git& git, const Path& prefix, const ObjectId& commit, const Globs& named) {
    const auto frozen = TRY(with_link_targets(git, prefix, commit, named));
    const auto listing = TRY(git.run({"ls-tree", "-r", "-t", "-z", "--full-tree", commit.str()}));
    std::multimap<std::pair<bool, std::ptrdiff_t>, Path> by_rank;
    std::optional<Path> covered;
    for (const auto line : split(listing, '\0')) {
        const auto path = prefix / cut(line, '\t').second;
        const bool is_tree = line.starts_with(folder_mode) || line.starts_with(gitlink_mode);
        // Nothing can be mounted on a link.
        if ((covered && covered->contains(path)) || line.starts_with(link_mode) || !frozen.match(path, is_tree))
            continue;
        if (is_tree) covered = path;
        by_rank.emplace(std::pair{!is_tree, std::ranges::count(path.str(), '/')}, path);
    }
    std::vector<Path> roots;
    for (const auto& [rank, path] : by_rank) {
        if (roots.size() < most_frozen_roots) roots.push_back(path);
    }
    return nul_terminated(roots);
}

}  // namespace

Result<Globs> with_link_targets(const Git& git, const Path& prefix, const ObjectId& commit, const Globs& frozen) {
    if (frozen.empty()) return frozen;
    auto links = TRY(files_of(git, commit));
    std::erase_if(links, [](const Change& file) { return file.mode != link_mode; });
    auto all = frozen;
    // A target may be a link too, or hold one.
    for (std::size_t known = 0; std::exchange(known, all.lines().size()) != all.lines().size();) {
        const auto reached =
            std::ranges::partition(links, [&](const Change& link) { return !all.match(prefix / link.path, true); });
        for (const auto& link : reached) {
            const Path text = TRY(git.run({"cat-file", "blob", link.object}));
            const auto target = (Path("/top") / prefix / link.path.parent() / text).normal();
            // A link to a folder around it would freeze the code that is to be mended.
            if (text.is_absolute() || !Path("/top").contains(target) ||
                target.contains(Path("/top") / prefix / link.path))
                continue;
            all.add_exactly(target.relative_to("/top"));
        }
        links.erase(reached.begin(), reached.end());
    }
    return all;
}

Result<std::vector<Path>> frozen_roots(LayerStore& store, const Git& git, const Path& prefix, const ObjectId& commit,
                                       const Globs& frozen) {
    if (frozen.empty()) return std::vector<Path>{};
    const auto id = fmt::format("frozen_{}-{}", digest_of({prefix.str(), digest_of(frozen.lines())}), commit);
    const auto listed = TRY(store.remember(id, [&] { return list_frozen_roots(git, prefix, commit, frozen); }));
    const auto names = split(listed, '\0');
    return std::vector<Path>(names.begin(), names.end());
}

Result<std::vector<Change>> changes_to_put_back(const Git& git, const Work& work, const std::set<Path>& paths) {
    if (paths.empty()) return std::vector<Change>{};
    auto changes = TRY(changes_between(git, work.tip, work.base));
    std::erase_if(changes, [&](const Change& change) {
        const auto is_beneath = [&](const Path& path) { return change.path.contains(path); };
        return !paths.contains(change.path) && !(change.mode == gitlink_mode && std::ranges::any_of(paths, is_beneath));
    });
    return changes;
}

Result<ObjectId> with_files(const Repository& repository, const ObjectId& commit, const std::vector<Change>& files,
                            const Path& scratch) {
    if (files.empty()) return commit;
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    const auto git = repository.git.with_index(folder.path() / "index");
    TRY(git.run({"read-tree", commit.str()}));
    TRY(git.run({"update-index", "--replace", "-z", "--index-info"}, as_index_entries(files)));
    return make_commit(repository, {TRY(git.run_for_id({"write-tree", "--missing-ok"})), commit,
                                    "The files as they are verified", TRY(fixed_authorship(git, commit))});
}

}  // namespace berm
