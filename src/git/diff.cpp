#include "git/diff.hpp"

#include "base/tree.hpp"

namespace berm {
namespace {

using Visit = std::function<Result<>(const Git& raw, const Strings& common_arguments, const Path& prefix)>;

// Calls `visit` for the work, then for what it changed in each submodule that is checked out.
Result<> for_each_repository(const Repository& repository, const Work& work, const Path& empty, const Path& prefix,
                             const Visit& visit) {
    const auto raw = repository.git.with_work_tree(empty)
                         .with_index(empty / "none")
                         .with_settings({{"core.attributesfile", "/dev/null"}, {"core.quotepath", "false"}});
    TRY(visit(raw,
              {"diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", work.base.str(),
               work.tip.str()},
              prefix));
    if (!exists(repository.top / ".gitmodules")) return {};
    for (const auto& change : TRY(changes_between(raw, work.base, work.tip))) {
        if (change.mode != gitlink_mode || change.kind != 'M') continue;
        const auto top = repository.top / change.path;
        if (!exists(top / ".git") || real_path(top).value_or("") != top) continue;
        const auto submodule = TRY(repository.related(top));
        const auto before = TRY(raw.run_for_id({"rev-parse", fmt::format("{}:{}", work.base, change.path)}));
        const auto base = TRY(find_commit(submodule.git, before.str()));
        const auto tip = TRY(find_commit(submodule.git, change.object));
        if (base && tip) TRY(for_each_repository(submodule, {*base, *tip}, empty, prefix / change.path, visit));
    }
    return {};
}

Result<> for_each_repository(const Repository& repository, const Work& work, const Path& scratch, const Visit& visit) {
    if (work.base == work.tip) return {};
    const auto empty = TRY(ScratchFolder::make_in(scratch));
    return for_each_repository(repository, work, empty.path(), {}, visit);
}

}  // namespace

Result<std::vector<FileStat>> stat_work(const Repository& repository, const Work& work, const Path& scratch) {
    std::vector<FileStat> stats;
    TRY(for_each_repository(repository, work, scratch,
                            [&](const Git& raw, Strings arguments, const Path& prefix) -> Result<> {
                                append(arguments, {"--numstat", "-z", "--no-renames"});
                                const auto listing = TRY(raw.run(arguments));
                                for (const auto line : split(listing, '\0')) {
                                    const auto [added, rest] = cut(line, '\t');
                                    const auto [removed, path] = cut(rest, '\t');
                                    stats.push_back({prefix / path, parse_unsigned(added), parse_unsigned(removed)});
                                }
                                return {};
                            }));
    return stats;
}

Result<> write_patch(const Repository& repository, const Work& work, const Path& scratch,
                     const std::function<void(std::string_view)>& on_line) {
    return for_each_repository(
        repository, work, scratch, [&](const Git& raw, Strings arguments, const Path& prefix) -> Result<> {
            append(arguments, {"--patch", "--find-renames", fmt::format("--src-prefix={}/", Path("a") / prefix),
                               fmt::format("--dst-prefix={}/", Path("b") / prefix)});
            Records lines('\n', on_line);
            const auto cut_lines = [&](std::string_view chunk) { lines.feed(chunk); };
            TRY(output_of(TRY(raw.start(arguments)).finish(cut_lines), "diff-tree"));
            return {};
        });
}

std::string summarize(const std::vector<FileStat>& stats) {
    std::uint64_t added = 0;
    std::uint64_t removed = 0;
    for (const auto& stat : stats) {
        added += stat.added.value_or(0);
        removed += stat.removed.value_or(0);
    }
    return fmt::format("{} changed, +{} -{}", count_of(stats.size(), "file"), added, removed);
}

}  // namespace berm
