#include "git/repository.hpp"

#include "base/tree.hpp"
#include "git/plain_repository.hpp"

namespace berm {
namespace {

Failure explain_discovery(const Error& error, const Path& directory) {
    const auto says = [&](const char* words) { return mentions(error.message, words); };
    if (says("not a git repository")) {
        return fail(
            "{} is not in a git repository. Go to a project's folder, make this one a repository with `git init`, or "
            "use it as it is with `berm run --repo . ...`",
            directory);
    }
    if (says("must be run in a work tree")) {
        return fail("{} is a git directory with no checkout. Go to a checkout, or make one with `git worktree add`",
                    directory);
    }
    return Failure(error);
}

Repository with_safe_git(const Git& git, const GitConfig& config, const Path& top, const Path& own,
                         const Path& common) {
    return {git.with_variables({"GIT_DIR=" + own.str()}).with_work_tree(top).with_settings(config.safe_settings()),
            config, top, own, common};
}

Repository writing_to(Repository repository, std::shared_ptr<const ScratchFolder> objects) {
    repository.git = repository.git.with_objects(objects->path(), {repository.common_directory / "objects"})
                         .with_settings({{"core.fsync", "none"}, {"core.loosecompression", "0"}});
    repository.temporary_objects = std::move(objects);
    return repository;
}

}  // namespace

Result<Repository> Repository::with_temporary_objects(const Path& scratch) const {
    if (temporary_objects) return *this;
    return writing_to(*this, std::make_shared<const ScratchFolder>(TRY(ScratchFolder::make_in(scratch))));
}

Result<Repository> Repository::related(const Path& other_top) const {
    auto other = TRY(at(other_top));
    return temporary_objects ? writing_to(std::move(other), temporary_objects) : other;
}

std::vector<Path> Repository::object_folders() const {
    std::vector<Path> folders{common_directory / "objects"};
    if (temporary_objects) folders.push_back(temporary_objects->path());
    return folders;
}

Result<Repository> Repository::around(const Path& directory) {
    const auto git = TRY(Git::find(directory));
    if (const auto plain = find_plain_repository(git, directory)) {
        const auto own = plain->top / ".git";
        return with_safe_git(git.refusing_if_old(), GitConfig(plain->listing), plain->top, own, own);
    }
    // The markers keep the answers apart where a path holds a newline.
    auto locating = TRY(git.start(
        {"rev-parse", "--path-format=absolute", "--show-toplevel", "--//", "--git-dir", "--//", "--git-common-dir"}));
    auto listing = TRY(git.start({"config", "--list", "--show-scope", "-z"}));
    const auto located = output_of(locating.finish(), "rev-parse");
    if (!located) return explain_discovery(located.error(), directory);
    const GitConfig config(TRY(output_of(listing.finish(), "config")));

    constexpr std::string_view marker = "\n--//\n";
    const auto first = located->find(marker);
    const auto second = located->rfind(marker);
    if (first == second || !located->starts_with('/')) return git_is_too_old();
    const Path top = located->substr(0, first);
    const Path git_directory = located->substr(first + marker.size(), second - first - marker.size());
    const Path common = located->substr(second + marker.size(), located->size() - second - marker.size() - 1);
    if (!top.contains(directory)) {
        return fail("this repository's core.worktree points elsewhere, to {}. Go there, or remove the setting", top);
    }
    return with_safe_git(git, config, top, git_directory, common);
}

Result<Repository> Repository::at(const Path& top) {
    if (!top.is_absolute() || !exists(top / ".git") || real_path(top).value_or("") != top)
        return fail("{} is not a checkout", top);
    auto repository = TRY(around(top));
    if (repository.top != top) return fail("{} is not a checkout of its own", top);
    return repository;
}

Result<Repository> Repository::of_plain_folder(const Path& top, const Path& git_directory) {
    const auto git = TRY(Git::find(top, top)).with_variables({"GIT_DIR=" + git_directory.str()}).with_work_tree(top);
    const GitConfig config(TRY(git.run({"config", "--list", "--show-scope", "-z"})));
    return Repository{git.with_settings(config.safe_settings()), config, top, git_directory, git_directory};
}

Result<std::set<Path>> Repository::filtered_by(const Git& view, const std::vector<Path>& paths,
                                               const std::set<std::string>& filters) {
    std::set<Path> filtered;
    if (filters.empty() || paths.empty()) return filtered;
    const auto answers = TRY(view.run({"check-attr", "-z", "--stdin", "filter"}, nul_terminated(paths)));
    for (std::string_view rest = answers; !rest.empty();) {
        const auto [path, after_path] = cut(rest, '\0');
        const auto [value, after_value] = cut(cut(after_path, '\0').second, '\0');
        if (filters.contains(std::string(value))) filtered.emplace(path);
        rest = after_value;
    }
    return filtered;
}

}  // namespace berm
