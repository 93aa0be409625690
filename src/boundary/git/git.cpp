#include "boundary/git/git.hpp"

#include <sys/statvfs.h>

#include <cerrno>
#include <set>

#include "base/system.hpp"
#include "boundary/helper/confinement.hpp"

namespace berm {
namespace {

// Only the listed GIT_ variables pass. Any other could redirect berm's commands, or name programs.
bool is_passed_on(std::string_view entry) {
    constexpr std::array kept{"GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_CONFIG_COUNT=",
                              "GIT_CONFIG_KEY_",    "GIT_CONFIG_VALUE_",  "GIT_AUTHOR_",          "GIT_COMMITTER_",
                              "GIT_EXEC_PATH=",     "GIT_CEILING_",       "GIT_DISCOVERY_"};
    return !entry.starts_with("GIT_") ||
           std::ranges::any_of(kept, [&](const char* prefix) { return entry.starts_with(prefix); });
}

// Found without git, since the answer decides which git is run. A home folder under version control does not count.
std::optional<Path> outermost_project(const Path& directory) {
    const auto home = real_path(environment_variable("HOME")).value_or("/");
    std::optional<Path> project;
    for (auto folder = directory; !folder.contains(home); folder = folder.parent()) {
        if (exists(folder / ".git")) project = folder;
    }
    return project;
}

std::string trusted_search_path(const std::optional<Path>& project) {
    const auto search_path = environment_variable("PATH");
    Strings kept;
    for (const Path entry : split(search_path, ':')) {
        if (!entry.is_absolute() || mentions(entry.str(), "/node_modules/")) continue;
        if (project && (project->contains(entry.normal()) || project->contains(real_path(entry).value_or("/"))))
            continue;
        kept.push_back(entry.str());
    }
    return kept.empty() ? "/usr/local/bin:/usr/bin:/bin" : join(kept, ":");
}

// git gives no reason when it cannot write a ref.
bool is_for_want_of_space(const Error& error, const Path& folder) {
    const auto says = [&](const char* words) { return mentions(error.message, words); };
    struct statvfs disk{};
    if (!(says("couldn't write") || says("unable to create directory")) || statvfs(folder.c_str(), &disk) != 0)
        return false;
    constexpr unsigned next_to_none = 64;
    return disk.f_bavail < next_to_none || (disk.f_files != 0 && disk.f_favail < next_to_none);
}

}  // namespace

std::string safe_search_path() {
    return trusted_search_path(outermost_project(real_path(".").value_or("/")));
}

Result<Git> Git::find(const Path& directory, const std::optional<Path>& plain_project) {
    const auto search_path = trusted_search_path(plain_project ? plain_project : outermost_project(directory));
    const auto program = find_program("git", search_path);
    if (!program) return fail("git is not on PATH. Install it, version 2.34 or later");
    Git git;
    git.base_ = {{program->str()}, environment_entries(), directory};
    std::erase_if(git.base_.environment, [](const auto& entry) { return !is_passed_on(entry); });
    return git.with_variables({"PATH=" + search_path, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0",
                               "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
                               "GIT_PROGRESS_DELAY=0"});
}

Git Git::isolated(const Path& program, const Path& git_directory) {
    Git git;
    // Without /proc, the loader needs LD_ORIGIN_PATH to find libraries that lie beside git, as conda's do.
    git.base_ = {{program.str()},
                 {"GIT_DIR=" + git_directory.str(), "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1",
                  "GIT_ALLOW_PROTOCOL=none", "LD_ORIGIN_PATH=" + program.parent().str()},
                 git_directory};
    return git;
}

Git Git::with_variables(const Strings& entries) const {
    auto changed = *this;
    for (const auto& entry : entries) {
        const auto name = std::string_view(entry).substr(0, entry.find('=') + 1);
        std::erase_if(changed.base_.environment, [&](const auto& old) { return old.starts_with(name); });
        changed.base_.environment.push_back(entry);
    }
    return changed;
}

Git Git::with_settings(const GitSettings& settings) const {
    auto count = parse_unsigned(variable("GIT_CONFIG_COUNT")).value_or(0);
    Strings entries;
    for (const auto& [key, value] : settings) {
        entries.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, key));
        entries.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count++, value));
    }
    entries.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
    return with_variables(entries);
}

Git Git::with_work_tree(const Path& tree) const {
    auto changed = with_variables({"GIT_WORK_TREE=" + tree.str()});
    changed.base_.directory = tree;
    return changed;
}

Git Git::with_index(const Path& index) const {
    return with_variables({"GIT_INDEX_FILE=" + index.str()});
}

Git Git::with_objects(const Path& own, const std::vector<Path>& borrowed) const {
    Strings quoted;
    quoted.reserve(borrowed.size());
    for (const auto& folder : borrowed) quoted.push_back(git_quoted(folder.str()));
    return with_variables(
        {"GIT_OBJECT_DIRECTORY=" + own.str(), "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + join(quoted, ":")});
}

Git Git::refusing_if_old() const {
    auto changed = *this;
    changed.base_.arguments.emplace_back("--config-env=berm.locale=LC_ALL");
    return changed;
}

std::string Git::variable(std::string_view name) const {
    for (const auto& entry : base_.environment) {
        if (const auto [key, value] = cut(entry, '='); key == name) return std::string(value);
    }
    return {};
}

Result<Capture> Git::start(const Strings& arguments, const Fd& input) const {
    auto invocation = base_;
    append(invocation.arguments, arguments);
    return Capture::start(invocation, input);
}

Result<Capture> Git::start(const Strings& arguments, std::string_view input) const {
    const auto file = TRY(input_of(input));
    return start(arguments, file);
}

Result<Standby> Git::start_ahead(const Strings& arguments) const {
    auto invocation = base_;
    append(invocation.arguments, arguments);
    return Standby::start(invocation);
}

Result<Captured> Git::attempt(const Strings& arguments, std::string_view input) const {
    return TRY(start(arguments, input)).finish();
}

Result<std::string> Git::run(const Strings& arguments, std::string_view input) const {
    auto running = TRY(start(arguments, input));
    return finish(running, arguments.front());
}

Result<std::string> Git::finish(Capture& running, std::string_view command) const {
    auto output = output_of(running.finish(), command);
    if (output || !is_for_want_of_space(output.error(), base_.directory / ".git")) return output;
    errno = ENOSPC;
    return system_failure("finish git", command);
}

Result<std::optional<std::string>> Git::ask(const Strings& arguments) const {
    const auto answer = TRY(attempt(arguments));
    if (answer.status == 1) return std::nullopt;
    return std::optional(TRY(output_of(answer, arguments.front())));
}

Result<ObjectId> Git::run_for_id(const Strings& arguments, std::string_view input) const {
    const auto output = TRY(run(arguments, input));
    return ObjectId::parse(trim(output));
}

Failure git_is_too_old() {
    return fail("this git is too old. Install version 2.34 or later");
}

Result<std::string> supported_version_of(const Git& git) {
    const auto answer = TRY(git.run({"version"}));
    const auto [major, rest] = cut(after(answer, "version "), '.');
    const std::pair version{parse_unsigned(major).value_or(0), parse_unsigned(cut(rest, '.').first).value_or(0)};
    if (version >= decltype(version){2, 34}) return std::string(trim(cut(answer, ' ').second));
    return fail("{} is too old. Install 2.34 or later", trim(answer));
}

Result<std::string> output_of(const Result<Captured>& captured, std::string_view command) {
    if (!captured) return Failure(captured.error());
    if (captured->status == 0) return captured->output;
    const auto& errors = captured->errors;
    if (errors.starts_with("unknown option: --config-env")) return git_is_too_old();
    errno = ENOSPC;
    if (tells_of_full_disk(errors)) return system_failure("finish git", command);
    Strings lines;
    for (const auto overwritten : split(errors, '\n')) {
        // An error may follow a count of progress, on the same line.
        const auto line = overwritten.substr(overwritten.rfind('\r') + 1);
        const bool is_progress = line.empty() || line.ends_with(", done.");
        if (!is_progress && lines.size() < 6) lines.emplace_back(trim(line.substr(0, 400)));
    }
    // A checkout gives no reason, and removes the file, so the disk has room again by now.
    const bool may_be_full = mentions(errors, "unable to write file");
    return fail("git {} failed: {}{}", command,
                lines.empty() ? fmt::format("status {}", captured->status) : join(lines, " "),
                may_be_full ? ". The disk may be full: free some space (`berm gc` may help)" : "");
}

Result<ShownGit> git_to_show(const Path& program, const Path& home) {
    const auto git = TRY(real_path(program));
    // On macOS, this one only starts the git of the developer tools, and needs much of the system for that.
    if (on_macos && git == Path("/usr/bin/git")) {
        const auto folder = TRY(TRY(Git::find("/")).run({"--exec-path"}));
        const auto real = TRY(real_path(Path(trim(folder)) / "git"));
        if (real != git) return git_to_show(real, home);
    }
    const auto holds_git = [&](const Path& folder) { return folder.contains(git); };
    if (std::ranges::any_of(confine::system_libraries(), holds_git)) return ShownGit{git};
    if (const auto systems = find_program("git", "/usr/local/bin:/usr/bin:/bin");
        !on_macos && systems && supported_version_of(Git::isolated(*systems, "/")))
        return ShownGit{TRY(real_path(*systems))};
    // Homebrew keeps git's libraries beside the link to it.
    const std::set prefixes{program.parent().parent(), git.parent().parent()};
    if (std::ranges::any_of(prefixes, [&](const Path& prefix) { return prefix.contains(home); }))
        return fail(
            "{} cannot be shown to a sandbox without the whole home. Install git with the system's package manager",
            git);
    return ShownGit{git, {prefixes.begin(), prefixes.end()}};
}

}  // namespace berm
