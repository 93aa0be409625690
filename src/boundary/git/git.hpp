#pragma once

// Runs git: a program from outside the project, without the variables that could redirect it.

#include "base/git_text.hpp"
#include "base/process.hpp"

namespace berm {

using GitSettings = std::vector<std::pair<std::string, std::string>>;

// The user's PATH, less any folder of the project that holds the current directory.
std::string safe_search_path();

// The git program, with an environment. Each `with` returns a changed copy.
class Git {
public:
    // The host's git, found through no PATH entry in the project around `directory`. It cannot reach the network.
    // A project with no .git cannot be found from `directory`, so `plain_project` names it.
    static Result<Git> find(const Path& directory, const std::optional<Path>& plain_project = {});

    // A git that reads no configuration and no variable of the user's.
    static Git isolated(const Path& program, const Path& git_directory);

    [[nodiscard]] Git with_variables(const Strings& entries) const;
    // The settings override every configuration file.
    [[nodiscard]] Git with_settings(const GitSettings& settings) const;
    [[nodiscard]] Git with_work_tree(const Path& tree) const;
    [[nodiscard]] Git with_index(const Path& index) const;
    // New objects go to `own`. Only `own` and `borrowed` can be read.
    [[nodiscard]] Git with_objects(const Path& own, const std::vector<Path>& borrowed) const;

    // Before 2.31, git would ignore with_settings in silence. This makes such a git refuse to run.
    [[nodiscard]] Git refusing_if_old() const;

    [[nodiscard]] const std::string& program() const { return base_.arguments.front(); }
    [[nodiscard]] std::string variable(std::string_view name) const;

    [[nodiscard]] Result<Capture> start(const Strings& arguments, const Fd& input) const;
    [[nodiscard]] Result<Capture> start(const Strings& arguments, std::string_view input = {}) const;
    // git reads its configuration at once, and some commands also read and lock the index.
    [[nodiscard]] Result<Standby> start_ahead(const Strings& arguments) const;
    // For commands whose status is an answer.
    [[nodiscard]] Result<Captured> attempt(const Strings& arguments, std::string_view input = {}) const;
    // The output of a command that must succeed.
    [[nodiscard]] Result<std::string> run(const Strings& arguments, std::string_view input = {}) const;
    // The second half of `run`. Unlike `output_of`, it can tell that a ref was not written because the disk is full.
    [[nodiscard]] Result<std::string> finish(Capture& running, std::string_view command) const;
    // For commands whose status 1 means no. Any other failure is an error, and never an answer.
    [[nodiscard]] Result<std::optional<std::string>> ask(const Strings& arguments) const;
    [[nodiscard]] Result<ObjectId> run_for_id(const Strings& arguments, std::string_view input = {}) const;

private:
    Invocation base_;
};

Failure git_is_too_old();
// As in "version 2.39.5". Fails for a git that berm cannot use.
Result<std::string> supported_version_of(const Git& git);

// The output, or git's own complaint as an error.
Result<std::string> output_of(const Result<Captured>& captured, std::string_view command);

// A git that can run in a sandbox which shows the system's folders. The system's own git is preferred, unless it
// is too old.
struct ShownGit {
    Path program;
    std::vector<Path> needs;  // more folders that the sandbox must show
};
Result<ShownGit> git_to_show(const Path& program, const Path& home);

}  // namespace berm
