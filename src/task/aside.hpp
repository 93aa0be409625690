#pragma once

#include "task/collector.hpp"
#include "task/supervisor.hpp"

// The sandboxes of a task in which no agent works: setup's, and the clean room.
namespace berm {

// The code of the error for a sandbox that the user stopped.
constexpr int stopped_by_user = -4;

// A task that is held and marked running, and what it runs under.
struct TaskContext {
    const Project& project;
    const Repository& repository;
    Task& task;
    const Configuration& configuration;
    std::optional<Clock::time_point> deadline;
};

struct Aside {
    Purpose purpose{};
    std::string command;  // for a shell, at the project's top
    Options options;      // beyond the limits and what is hidden
    WorkspaceRequest workspace;
    // Given what setup left, and the source that it was laid over.
    std::function<Result<>(const Path& layer, const std::vector<Path>& source)> keep;
    LineHandler on_line;
    bool installs_packages = false;
    std::function<Result<>(Plan&)> narrow_network;  // for setup: its logins, and which requests may leave
    bool has_held_out = false;                      // it has the held-out tests, so nothing that it does is logged
};

Result<Collected> run_aside(const TaskContext& context, Aside aside);
// These hosts and presets, and those of the user's that are for downloads, as the options of a sandbox.
Options downloads_only(const Options& users, Strings downloads);
// Shows a command's lines where there is a terminal to watch.
LineHandler progress_lines();
void say_last_lines(std::string_view output);

// "`npm test` failed with status 1".
std::string describe_outcome(const std::string& command, int status);

}  // namespace berm
