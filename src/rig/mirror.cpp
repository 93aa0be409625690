#include "rig/mirror.hpp"

#include <fcntl.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "git/checkout.hpp"
#include "git/history.hpp"
#include "git/shared_config.hpp"
#include "task/store/store.hpp"

namespace berm::rig {
namespace {

using remote::Manifest;

Path beneath(const Path& root, const Path& laptops) {
    return root / (Path("/") / laptops).normal().relative_to("/");
}

// A file that stays the same keeps its times, by which berm remembers git's status.
Result<> keep_as(const Path& file, std::string_view text) {
    if (contents_of(file) == text) return {};
    if (text.empty()) return remove_tree(file);
    TRY(make_folders(file.parent()));
    return replace_file(file, text, Durability::cached);
}

// A filter that the rig may not run, or lacks, is named as a repository's own would be. berm then keeps the task's
// edits to its files off the branch, so nothing is committed in clear.
Result<std::string> filter_settings(const Manifest& wanted) {
    const auto listed = wanted.get("filters");
    if (listed.empty()) return "";
    const GitConfig rigs(TRY(TRY(Git::find("/")).run({"config", "--list", "--show-scope", "-z"})));
    std::string text;
    for (const auto line : split(listed, '\n')) {
        const auto [state, name] = cut(line, ' ');
        const auto key = [filter = name](const char* field) { return fmt::format("filter.{}.{}", filter, field); };
        if (state == "runs" && name == "lfs" && find_program("git-lfs", safe_search_path())) {
            text += config_line(key("process"), "git-lfs filter-process") + config_line(key("required"), "true");
        } else if (name == "lfs" && !wanted.beneath("lfs/").empty()) {
            return fail("this project keeps files in Git LFS, and the rig has no git-lfs. Install it there");
        } else if (state != "runs" || !rigs.filters().contains(std::string(name))) {
            text += config_line(key("clean"), "false");
        }
    }
    return text;
}

Result<> update_refs(const Repository& repository, const Manifest& wanted) {
    const auto& git = repository.git;
    constexpr std::size_t most_loose = 200;
    const auto listing = TRY(
        git.run({"for-each-ref", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)",
                 "refs/heads", "refs/remotes", "refs/tags", "refs/berm-laptop", "refs/berm-pulls"}));
    Manifest present;
    for (const auto line : split(listing, '\n')) {
        const auto [name, value] = cut(line, ' ');
        if (!name.starts_with(remote::task_branches)) present.set(std::string(name), std::string(value));
    }
    auto changes = wanted.changes_since(present);
    std::erase_if(changes, [](const auto& change) { return !change.name.starts_with("refs/"); });
    // Removals go first, and apart: `fix` may have made way for `fix/login`.
    std::string removals;
    std::string updates;
    for (const auto& [name, value] : changes) {
        // Only the holder of the mirror's lock writes these refs, so a crash has left any lock on one.
        best_effort(remove_tree(repository.common_directory / (name + ".lock")));
        if (value.empty()) removals += fmt::format("delete {}\n", name);
        if (is_object_id(value)) updates += fmt::format("update {} {}\n", name, value);
    }
    for (const auto& orders : {removals, updates}) {
        if (!orders.empty()) TRY(git.run({"update-ref", "--no-deref", "--stdin"}, orders));
    }
    for (const auto& [name, value] : changes) {
        if (value.starts_with(remote::symbolic_mark))
            TRY(git.run({"symbolic-ref", name, value.substr(remote::symbolic_mark.size())}));
    }
    if (changes.size() > most_loose) TRY(git.run({"pack-refs", "--all"}));
    return {};
}

// A checkout that is cut short leaves files that the index does not know, and tasks would take them for the user's.
// So `journal` lists the commits that were begun, and git is made to leave each of those in turn.
Result<> write_files(const Git& git, const std::string& commit, const Path& journal) {
    const auto begun = contents_of(journal);
    if (!mentions(begun, commit)) TRY(replace_file(journal, begun + commit + "\n", Durability::cached));
    const Strings check_out{"read-tree", "--reset", "-u", commit};
    TRY(git.run(check_out));
    std::string unread;
    for (const auto earlier : split(begun, '\n')) {
        if (earlier == commit) continue;
        // A damaged commit must not block the project. It is tried again next time.
        if (!git.run({"read-tree", "--reset", std::string(earlier)})) unread += fmt::format("{}\n", earlier);
        TRY(git.run(check_out));
    }
    return keep_as(journal, unread);
}

}  // namespace

Mirror::Mirror(Path root, const protocol::RepositoryPlace& place)
    : root_(std::move(root)),
      place_{beneath(root_, place.top), beneath(root_, place.git_directory), beneath(root_, place.common_directory)},
      names_(place) {}

Path Mirror::own_file(std::string_view name) const {
    return place_.common_directory / fmt::format("berm-{}", name);
}

Result<> Mirror::follow_move(const Path& old_top) const {
    const auto old = beneath(root_, old_top);
    if (old_top.empty() || !is_real_folder(old / ".git") || is_checked_out()) return {};
    TRY(move_tree(old, top()));
    for (const auto& name : names_in(top() / ".git/worktrees")) {
        const auto own = top() / ".git/worktrees" / name;
        if (const Path file = trim(contents_of(own / "gitdir")); root_.contains(file) && exists(file))
            TRY(keep_as(file, fmt::format("gitdir: {}\n", own)));
    }
    return {};
}

Result<Fd> Mirror::lock() const {
    TRY(make_folders(root_, 0700));
    const auto root = TRY(open_file(root_, O_RDONLY | O_DIRECTORY));
    // Another project's link must not lead this one out of the laptop's folder.
    for (const auto& folder :
         {top(), place_.git_directory, place_.common_directory / "objects", place_.common_directory / "refs"})
        TRY(make_folders_beneath(root, folder.relative_to(root_)));
    return locked_file(place_.common_directory / mirror_lock);
}

Result<> Mirror::write_git_files(const Manifest& wanted, const std::string& filters) const {
    const auto& [top, own, common] = place_;
    // The rig's own settings must not change what git makes of these files.
    const auto config = config_line("core.bare", "false") + config_line("core.autocrlf", "false") +
                        config_line("core.excludesfile", "/dev/null") + config_line("core.logallrefupdates", "false") +
                        wanted.get("config") + filters;
    TRY(keep_as(common / "config", config));
    TRY(keep_as(common / "info/exclude", wanted.get("exclude")));
    TRY(keep_as(common / "info/attributes", wanted.get("attributes")));
    TRY(keep_as(common / "shallow", wanted.get("shallow")));
    TRY(keep_as(own / "info/sparse-checkout", wanted.get(names_.value("sparse"))));
    TRY(keep_as(own / "HEAD", wanted.get(names_.value("HEAD")) + "\n"));
    if (own != top / ".git") TRY(keep_as(top / ".git", fmt::format("gitdir: {}\n", own)));
    if (own == common) return {};
    if (!exists(common / "HEAD")) TRY(keep_as(common / "HEAD", "ref: refs/heads/none\n"));
    TRY(keep_as(own / "commondir", "../..\n"));
    return keep_as(own / "gitdir", (top / ".git").str() + "\n");
}

// git would leave their files. A submodule's git directory is elsewhere, and stays.
Result<> Mirror::remove_old_submodules(const Manifest& wanted) const {
    const auto before = held().get(names_.value("submodules"));
    const auto now = wanted.get(names_.value("submodules"));
    for (const auto path : split(before, '\0')) {
        const auto place = top() / path;
        if (!contains(split(now, '\0'), path) && real_path(place).value_or("") == place &&
            !is_real_folder(place / ".git"))
            TRY(remove_tree(place));
    }
    return {};
}

// One index follows the files, untracked ones too, so that git writes only what has changed. The checkout's own index
// is a copy of it, with the staged state.
Result<> Mirror::check_out(const Repository& repository, const Manifest& wanted, const std::string& filters) const {
    const auto& own = place_.git_directory;
    for (const auto* stale : {"berm-files.lock", "berm-staged.lock", "berm-staged"}) TRY(remove_tree(own / stale));
    const auto files = wanted.get(names_.commit("files"));
    const auto staged = wanted.get(names_.commit("staged"));
    const auto git = repository.git.with_index(own / "berm-files");
    const bool is_new = !exists(own / "berm-files");
    TRY(write_files(git, files, own / "berm-begun"));
    // With another filter, every file is written anew.
    if (!is_new && contents_of(own / "berm-filters") != filters) {
        TRY(git.run({"read-tree", files}));
        TRY(git.run({"read-tree", "--reset", "-u", files}));
    }
    TRY(keep_as(own / "berm-filters", filters));
    TRY(copy_tree(own / "berm-files", own / "berm-staged"));
    if (staged != files) TRY(repository.git.with_index(own / "berm-staged").run({"read-tree", "--reset", staged}));
    return move_tree(own / "berm-staged", own / "index");
}

Result<> Mirror::update(const Manifest& wanted, const remote::ParcelFiles& parcel) const {
    // Each stamp is gone while what it vouches for is being changed.
    const auto whole_stamp = place_.git_directory / "berm-applied";
    const auto files_stamp = place_.git_directory / "berm-files-applied";
    const auto filters = TRY(filter_settings(wanted));
    const auto whole = digest_of({wanted.digest(), top().str(), filters});
    const auto files = digest_of({wanted.get(names_.commit("files")), wanted.get(names_.commit("staged")),
                                  wanted.get(names_.value("sparse")), wanted.get("config"), filters});
    const bool is_there = is_checked_out();
    if (is_there && contents_of(whole_stamp) == whole && held().digest() == wanted.digest() && parcel.size() == 0)
        return {};
    TRY(remove_tree(whole_stamp));
    TRY(remove_old_submodules(wanted));
    // Without a manifest, the next call sends everything.
    TRY(remove_tree(own_file("manifest")));
    TRY(write_git_files(wanted, filters));
    const auto repository = TRY(Repository::at(top()));
    TRY(parcel.store_in(repository));
    TRY(update_refs(repository, wanted));
    TRY(wanted.save(own_file("manifest")));
    if (!is_there || contents_of(files_stamp) != files) {
        TRY(remove_tree(files_stamp));
        const auto checked_out = check_out(repository, wanted, filters);
        if (!checked_out) best_effort(remove_tree(own_file("manifest")));  // an object may be missing
        TRY(checked_out);
        TRY(write_file(files_stamp, files));
    }
    return write_file(whole_stamp, whole);
}

Result<Strings> Mirror::lacking_filters() const {
    const auto manifest = held();
    const auto listed = manifest.get("filters");
    Strings lacking;
    for (const auto line : split(listed, '\n')) {
        const auto [state, name] = cut(line, ' ');
        const auto repository = state == "runs" && name != "lfs" ? Repository::at(top()) : fail("it is not missed");
        if (!repository || !repository->config.blocked_filters().contains(std::string(name))) continue;
        const auto use = fmt::format("filter={}", name);
        if (mentions(manifest.get("attributes"), use) ||
            TRY(repository->git.ask(
                {"grep", "--quiet", "--no-textconv", "--fixed-strings", "-e", use, "--", "*.gitattributes"})))
            lacking.emplace_back(name);
    }
    return lacking;
}

Result<> Mirror::remove(const Path& data) const {
    const auto held_lock = TRY(lock());
    const auto& common = place_.common_directory;
    std::vector<Path> folders{top(), common.name() == ".git" ? common.parent() : common};
    for (const auto& name : names_in(common / "worktrees"))
        folders.push_back(Path(trim(contents_of(common / "worktrees" / name / "gitdir"))).parent());
    // Another project may lie within this one.
    for (const auto& store : Store::all(data)) {
        const auto holds_it = [&](const Path& folder) { return folder.contains(store.repository()); };
        if (std::ranges::any_of(folders, holds_it) && !(store.task_names().empty() && store.unstarted_names().empty()))
            return {};
    }
    for (const auto& folder : folders) {
        if (root_.contains(folder) && folder != root_) TRY(remove_tree(folder));
    }
    say("removed the rig's copy of the project, since it has no tasks");
    return {};
}

}  // namespace berm::rig
