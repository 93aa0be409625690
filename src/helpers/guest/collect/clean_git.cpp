#include "helpers/guest/collect/clean_git.hpp"

#include <unistd.h>

#include <cerrno>
#include "base/files.hpp"
#include "base/git_text.hpp"
#include "base/home_path.hpp"
#include "base/tree.hpp"

namespace berm::guest {
namespace {

using protocol::Reliance;

constexpr int deepest_ref = 40;

// Settings, programs and bulk are not copied. That leaves refs, reflogs, the state of operations, and `info`.
bool is_passed_over(const Path& path) {
    const auto name = path.name();
    const auto top = cut(path.str(), '/').first;
    if (name.ends_with(".lock")) return true;
    if (top == "refs" || top == "logs") return false;
    return contains(split("objects lfs hooks modules rr-cache", ' '), top) ||
           (contains(split("config config.worktree commondir index grafts", ' '), name) &&
            path.parent() != "worktrees");
}

Result<> copy_metadata(const Path& source, const Path& target, const Path& folder, int depth) {
    TRY(make_folders(target / folder));
    for (const auto& name : names_in(source / folder)) {
        const auto path = folder / name;
        const auto mode = status_of(source / path).value_or(FileStatus{}).st_mode;
        if (is_passed_over(path) || path.str().size() > 1000) continue;
        if (S_ISDIR(mode) && depth < deepest_ref) TRY(copy_metadata(source, target, path, depth + 1));
        if (!S_ISREG(mode)) continue;
        TRY(copy_tree(source / path, target / path));
        chmod((target / path).c_str(), 0600);
    }
    return {};
}

// gVisor takes milliseconds over each file of the host's, and a task may have thousands of refs. Its memory is quick.
Result<> hold_refs_in_memory(const Path& directory) {
    const Path memory = "/dev/shm";
    if (free_space(memory).value_or(0) < gibibytes(1).count) return {};
    const auto place = memory / fmt::format("{}-{}", directory.parent().name(), directory.name());
    TRY(remove_tree(place));
    for (const char* name : {"refs", "logs"}) {
        TRY(make_folders(place / name));
        TRY(check(symlink((place / name).c_str(), (directory / name).c_str()), "link", name));
    }
    return {};
}

std::string settings_in(const Path& directory) {
    return fmt::format(
        "[core]\nhookspath = /dev/null\nfsmonitor = false\nfsync = none\nsafecrlf = false\ncommitgraph = false\n"
        "multipackindex = false\nloosecompression = 0\nsplitindex = false\nexcludesfile = {0}/users-ignore\n"
        "attributesfile = {0}/users-attributes\n[pack]\nusebitmaps = false\n[fastimport]\nunpacklimit = 0\n",
        directory);
}

Result<> replace_with_file(const Path& path, std::string_view text) {
    TRY(remove_tree(path));
    return write_file(path, text);
}

constexpr std::array adopted_keys{"autocrlf", "eol", "filemode", "excludesfile"};

// Most tasks set none of the adopted keys, and this test then spares a run of git.
bool may_set_any(const Path& file) {
    const auto text = lower_case(small_file(file));
    return std::ranges::any_of(adopted_keys, [&](const char* key) { return mentions(text, key); });
}

}  // namespace

Path top_of(const protocol::OpenRepository& given) {
    return Path(protocol::in_collector::project) / given.prefix;
}

std::string small_file(const Path& path) {
    const auto status = status_of(path);
    return status && S_ISREG(status->st_mode) && status->st_size <= 65536 ? contents_of(path) : "";
}

Failure failure_of(const Captured& outcome, std::string_view command) {
    const auto lines = split(outcome.errors, '\n');
    const auto reason =
        lines.empty() ? fmt::format("status {}", outcome.status) : std::string(lines.back().substr(0, 300));
    return Failure(
        Error{fmt::format("git {} failed: {}", command, reason), tells_of_full_disk(outcome.errors) ? ENOSPC : 0});
}

Result<CleanGit> CleanGit::make(protocol::ExportLink::Peer& host, const protocol::OpenRepository& given,
                                const Path& directory, const Path& source, Reliance reliance) {
    TRY(remove_tree(directory));
    TRY(make_folders(directory));
    TRY(hold_refs_in_memory(directory));
    if (is_real_folder(source)) TRY(copy_metadata(source, directory, {}, 0));
    if (!is_folder(directory / "refs")) TRY(remove_tree(directory / "refs"));
    TRY(make_folders(directory / "refs"));
    TRY(replace_with_file(directory / "config", given.config + settings_in(directory)));
    TRY(replace_with_file(directory / "users-ignore", given.ignore_rules));
    TRY(replace_with_file(directory / "users-attributes", given.attributes));
    for (const auto& name : names_in(directory / "worktrees")) {
        if (is_folder(directory / "worktrees" / name))
            TRY(write_file(directory / "worktrees" / name / "commondir", "../..\n"));
    }
    const auto objects = directory.parent() / "objects";
    TRY(make_folders(objects / "pack"));

    CleanGit git;
    git.host_ = &host;
    git.directory_ = directory;
    git.given_objects_ = given.given_objects;
    git.task_objects_ = top_of(given) / ".git/objects";
    git.base_ = {
        {given.git},
        {"GIT_DIR=" + directory.str(), "GIT_OBJECT_DIRECTORY=" + objects.str(), "GIT_CONFIG_NOSYSTEM=1",
         "GIT_ATTR_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
         "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "LC_ALL=C", "PATH=/usr/bin:/bin", "GIT_AUTHOR_NAME=berm",
         "GIT_AUTHOR_EMAIL=berm@localhost", "GIT_COMMITTER_NAME=berm", "GIT_COMMITTER_EMAIL=berm@localhost",
         // As in Git::isolated.
         "LD_ORIGIN_PATH=" + Path(given.git).parent().str(),
         // Otherwise the heap shrinks and grows again for each object that git compresses.
         "MALLOC_TOP_PAD_=1000000"}};
    return git.with_work_tree(top_of(given)).relying_on(reliance);
}

CleanGit CleanGit::with_variable(const std::string& name, const Path& value) const {
    auto changed = *this;
    std::erase_if(changed.base_.environment, [&](const std::string& entry) { return cut(entry, '=').first == name; });
    changed.base_.environment.push_back(name + "=" + value.str());
    return changed;
}

CleanGit CleanGit::with_work_tree(const Path& tree) const {
    auto changed = with_variable("GIT_WORK_TREE", tree);
    changed.base_.directory = tree;
    return changed;
}

CleanGit CleanGit::relying_on(Reliance reliance) const {
    auto folders = given_objects_;
    // A submodule's path may hold the separator, so git is given a link.
    const auto link = directory_.parent() / "task-objects";
    if (reliance != Reliance::nothing && is_folder(task_objects_) &&
        (exists(link) || symlink(task_objects_.c_str(), link.c_str()) == 0))
        folders.push_back(link.str());
    return with_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", join(folders, ":"));
}

Result<> CleanGit::set_head(const std::string& text) const {
    return replace_with_file(directory_ / "HEAD", text + "\n");
}

Result<Capture> CleanGit::start(const Strings& arguments, std::string_view input) const {
    auto invocation = base_;
    append(invocation.arguments, arguments);
    return Capture::start(invocation, TRY(input_of(input)));
}

Result<Standby> CleanGit::start_ahead(const Strings& arguments) const {
    auto invocation = base_;
    append(invocation.arguments, arguments);
    return Standby::start(invocation);
}

Result<Captured> CleanGit::finish(Capture& running, const ChunkHandler& on_output) const {
    // One clock serves all runs, since many short ones can also keep the host waiting.
    static auto told = Clock::now();
    while (TRY(running.read_more(1000, on_output))) {
        if (Clock::now() - told < std::chrono::seconds(1)) continue;
        host_->send(protocol::Notice{});
        TRY(host_->flush(protocol::for_ever));
        told = Clock::now();
    }
    return running.finish();
}

Result<Captured> CleanGit::attempt(const Strings& arguments, std::string_view input,
                                   const ChunkHandler& on_output) const {
    auto running = TRY(start(arguments, input));
    return finish(running, on_output);
}

Result<std::string> CleanGit::await_output(Capture& running, std::string_view command) const {
    auto outcome = TRY(finish(running));
    if (outcome.status != 0) return failure_of(outcome, command);
    return std::move(outcome.output);
}

Result<std::string> CleanGit::run(const Strings& arguments, std::string_view input) const {
    auto running = TRY(start(arguments, input));
    return await_output(running, arguments.front());
}

Result<std::string> CleanGit::search_config(const Path& file, const Strings& query) const {
    Strings arguments{"config", "--file", file.str(), "--no-includes", "-z"};
    append(arguments, query);
    auto outcome = TRY(attempt(arguments));
    if (outcome.status > 128) return failure_of(outcome, "config");
    return std::move(outcome.output);
}

std::string CleanGit::commit_named(const std::string& name) const {
    const auto found = run({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"}).value_or("");
    return std::string(trim(found));
}

std::optional<Path> place_in_collector(const protocol::OpenRepository& given, const Path& in_task) {
    for (const auto& place : given.places) {
        if (Path(place.in_task).contains(in_task)) return Path(place.in_collector) / in_task.relative_to(place.in_task);
    }
    return std::nullopt;
}

Result<> adopt_task_settings(const protocol::OpenRepository& given, const CleanGit& git) {
    const Path project = given.places.at(0).in_task;
    const Path home = given.places.at(1).in_task;
    const Path shown_home = given.places.at(1).in_collector;
    const auto pattern = fmt::format("^core[.]({})$", join({adopted_keys.begin(), adopted_keys.end()}, "|"));
    auto ignore_file = home / ".config/git/ignore";
    std::string settings;
    for (const auto& file :
         {shown_home / ".config/git/config", shown_home / ".gitconfig", top_of(given) / ".git/config"}) {
        if (!may_set_any(file)) continue;
        const auto listing = TRY(git.search_config(file, {"--get-regexp", pattern}));
        for (const auto entry : split(listing, '\0')) {
            const auto [key, value] = cut(entry, '\n');
            if (key != "core.excludesfile") {
                settings +=
                    fmt::format("{} = {}\n", cut(key, '.').second, contains(entry, '\n') ? git_quoted(value) : "true");
            } else {
                const auto named = expand_home(value, home);
                ignore_file = named.is_absolute() ? named : project / given.prefix / named;
            }
        }
    }
    const auto own = git.directory() / "config";
    if (!settings.empty()) TRY(write_file(own, TRY(read_file(own)) + "[core]\n" + settings));
    const auto shown = place_in_collector(given, ignore_file.normal());
    const auto rules = shown ? small_file(*shown) : "";
    return rules.empty() ? Result<>{} : write_file(git.directory() / "users-ignore", rules + "\n" + given.ignore_rules);
}

}  // namespace berm::guest
