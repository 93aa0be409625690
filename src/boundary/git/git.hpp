#pragma once

#include "base/git_text.hpp"
#include "base/object_id.hpp"
#include "base/process.hpp"

namespace berm {

using GitSettings = std::vector<std::pair<std::string, std::string>>;

// The user's PATH, less any folder of the project around here.
std::string safe_search_path();

// The git program, with an environment. Each `with` returns a changed copy.
class Git {
public:
    // The host's git, found through no PATH entry in the project around `directory`. It cannot reach the network.
    // A project without git must be named.
    static Result<Git> find(const Path& directory, const std::optional<Path>& plain_project = {});

    // A git that reads no configuration and no variable of the user's.
    static Git isolated(const Path& program, const Path& git_directory);

    [[nodiscard]] Git with_variables(const Strings& entries) const;
    // These override every configuration file.
    [[nodiscard]] Git with_settings(const GitSettings& settings) const;
    [[nodiscard]] Git with_directory(const Path& directory) const;
    [[nodiscard]] Git with_work_tree(const Path& tree) const;
    [[nodiscard]] Git with_index(const Path& index) const;
    // New objects go to `own`. Nothing but that and `borrowed` can be read.
    [[nodiscard]] Git with_objects(const Path& own, const std::vector<Path>& borrowed) const;

    // Before 2.31, git would pass over the settings in silence. This makes it refuse to run.
    [[nodiscard]] Git refusing_if_old() const;

    [[nodiscard]] const std::string& program() const { return base_.arguments.front(); }
    [[nodiscard]] std::string variable(std::string_view name) const;

    [[nodiscard]] Result<Capture> start(const Strings& arguments, const Fd& input) const;
    [[nodiscard]] Result<Capture> start(const Strings& arguments, std::string_view input = {}) const;
    // For commands whose status is an answer.
    [[nodiscard]] Result<Captured> attempt(const Strings& arguments, std::string_view input = {}) const;
    // The output of a command that must succeed.
    [[nodiscard]] Result<std::string> run(const Strings& arguments, std::string_view input = {}) const;
    // For commands whose status 1 means no. Any other failure is an error, and never an answer.
    [[nodiscard]] Result<std::optional<std::string>> ask(const Strings& arguments) const;
    [[nodiscard]] Result<ObjectId> run_for_id(const Strings& arguments, std::string_view input = {}) const;

private:
    Invocation base_;
};

Failure git_is_too_old();

// The output, or git's own complaint as an error.
Result<std::string> output_of(const Result<Captured>& captured, std::string_view command);

// A git for a sandbox that has the system's folders, and the other folders that it needs. It is the system's own, if
// there is one.
struct ShownGit {
    Path program;
    std::vector<Path> needs;
};
Result<ShownGit> git_to_show(const Path& program, const Path& home);

}  // namespace berm
