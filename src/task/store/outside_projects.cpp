#include "task/store/outside_projects.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "planner/planner.hpp"
#include "settings/path_presets.hpp"
#include "settings/task_name.hpp"

namespace berm {
namespace {

Path git_directory_of(const Host& host, const Path& folder) {
    return host.data / "folders" / digest_of({folder.str()});
}

std::string plain_address(std::string_view url) {
    // An '@' in the path is part of the address.
    const auto scheme_end = url.find("://");
    const auto path = scheme_end == std::string_view::npos ? 0 : std::min(url.find('/', scheme_end + 3), url.size());
    auto address = Path(without_credentials(url.substr(0, path)).append(cut(url.substr(path), '?').first)).str();
    if (address.ends_with(".git")) address.resize(address.size() - 4);
    return address;
}

// The one git of berm's that reaches the network. It has the user's own settings and credentials, and no others.
Result<> fetch_into(const Path& top, const std::string& url) {
    const auto git = TRY(Git::find(top))
                         .with_variables({"GIT_DIR=" + (top / ".git").str(),
                                          "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file", "GIT_TERMINAL_PROMPT=1"})
                         .with_settings({{"core.hookspath", "/dev/null"},
                                         {"fetch.fsckobjects", "true"},
                                         {"fetch.fsck.zeropaddedfilemode", "ignore"},
                                         {"fetch.fsck.badtimezone", "ignore"},
                                         {"gc.auto", "0"}});
    const auto fetched = git.run({"fetch", "--quiet", "--no-recurse-submodules", "--no-write-fetch-head", "--", url,
                                  "+HEAD:refs/berm-fetched", "+refs/heads/*:refs/remotes/origin/*"});
    if (fetched) return {};
    auto reason = fetched.error().message;
    if (const auto at = reason.find(url); at != std::string::npos)
        reason.replace(at, url.size(), without_credentials(url));
    return fail("--repo: cannot fetch {}: {}. Check the address, and that `git clone` can read it",
                without_credentials(url), reason);
}

Result<> make_clone(const Path& top, const std::string& url) {
    TRY(make_folders(top));
    const auto git = TRY(Git::find(top));
    TRY(git.run({"init", "--quiet", "--template=", "--initial-branch=main"}));
    TRY(git.run({"remote", "add", "--", "origin", without_credentials(url)}));
    TRY(fetch_into(top, url));
    TRY(TRY(Repository::at(top)).git.run({"reset", "--quiet", "--hard", "refs/berm-fetched"}));
    return {};
}

Result<> update_clone(const Path& top, const std::string& url) {
    TRY(fetch_into(top, url));
    const auto clone = TRY(Repository::at(top));
    const auto checkout = TRY(inspect_checkout(clone));
    const auto fetched = TRY(find_commit(clone.git, "refs/berm-fetched"));
    if (!fetched || !checkout.head || TRY(is_ancestor(clone.git, *fetched, *checkout.head))) return {};
    if (!checkout.is_clean() || !TRY(is_ancestor(clone.git, *checkout.head, *fetched))) {
        say(
            fmt::format("{} has work of its own, so it was not brought up to date. `--from refs/berm-fetched` starts "
                        "at the newest commit",
                        top));
        return {};
    }
    TRY(move_checkout(clone.git, top, *checkout.head, *fetched));
    return set_ref(clone.git, "HEAD", *fetched);
}

}  // namespace

Path clone_of(const Host& host, std::string_view url) {
    const auto address = plain_address(url);
    const auto name = address.substr(address.find_last_of("/:") + 1);
    return host.data / "clones" / digest_of({address}) / (TaskName::parse(name) ? name : "project");
}

bool is_clone(const Host& host, const Repository& repository) {
    return (host.data / "clones").contains(repository.common_directory);
}

Result<> fetch_clone(const Host& host, const std::string& url) {
    TRY(host.make_data_folder());
    const auto top = clone_of(host, url);
    say(fmt::format("fetching {} into {}", without_credentials(url), host.abbreviated(top)));
    if (exists(top)) return update_clone(top, url);
    ScratchFolder::remove_stale(host.data / "scratch");
    const auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    TRY(make_clone(scratch.path() / "clone", url));
    const auto moved = move_tree(scratch.path() / "clone", top);
    return exists(top) ? Result<>{} : moved;  // another berm may have been quicker
}

Result<> adopt_plain_folder(const Host& host, const Path& folder) {
    for (auto above = folder; !above.contains(host.home); above = above.parent()) {
        if (exists(above / ".git") || exists(git_directory_of(host, above))) return {};
    }
    TRY(check_project_place(host, folder));
    TRY(host.make_data_folder());
    const auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    const auto draft = scratch.path() / "git";
    TRY(TRY(Git::find(folder, folder))
            .with_variables({"GIT_DIR=" + draft.str()})
            .with_work_tree(folder)
            .run({"init", "--quiet", "--template="}));
    TRY(place_file(draft / "info/exclude", join(path_preset("plain_folder_ignores"), "\n") + "\n"));
    say(fmt::format("{} has no git, so berm keeps its tasks' branches in its own data. Work returns to it as edits",
                    folder));
    return move_tree(draft, git_directory_of(host, folder));
}

std::optional<std::string> notice_of_work_before_git(const Host& host, const Repository& repository) {
    const auto kept = git_directory_of(host, repository.top);
    if (kept == repository.common_directory || names_in(kept / "refs/heads/agent").empty()) return std::nullopt;
    return fmt::format(
        "this folder had tasks before it had git. `git fetch {} 'refs/heads/agent/*:refs/heads/agent/*'` brings their "
        "branches",
        shell_words({kept.str()}));
}

std::optional<Result<Repository>> plain_folder_around(const Host& host, const Path& directory) {
    if (!exists(host.data / "folders")) return std::nullopt;
    for (auto folder = directory; !folder.contains(host.home) && !exists(folder / ".git"); folder = folder.parent()) {
        if (const auto kept = git_directory_of(host, folder); exists(kept))
            return Repository::of_plain_folder(folder, kept);
    }
    return std::nullopt;
}

}  // namespace berm
