#pragma once

// The one start of every sandbox, whether for `run`, `resume`, a round, setup or a clean room:
//   settings -> tier -> image -> draft of the plan -> layers -> Plan, which nothing changes -> supervisor.

#include "task/supervisor/supervisor.hpp"

namespace berm {

// What a loop adds to one of its sandboxes.
struct Round {
    std::string prompt;
    Strings environment;
    std::optional<Clock::time_point> deadline;
    std::optional<Duration> time_left;  // of the round's own limit
    bool continues = false;             // after a wait for the model, in the same conversation
    std::optional<ObjectId> tip;        // of the branch, if that has only just been refreshed
};

struct LaunchRequest {
    Options options;  // as they were typed
    Strings command;  // for a resumed task, empty repeats its last one
    protocol::Wiring wiring;
    Attachment attachment = Attachment::attached;
    std::optional<AgentRun> agent;  // in place of the command; for a resumed task, without a name
    std::optional<Round> round;
};

// A task that is held and marked running, and what it runs under.
struct TaskContext {
    const Project& project;
    const Repository& repository;
    Task& task;
    const Configuration& configuration;
    std::optional<Clock::time_point> deadline;
};

// What a build's sandbox has beside the host's system and the project.
struct BuildInputs {
    std::vector<Share> shares;
    std::vector<PlannedFile> files;
};

// What differs from one start to another.
struct Start {
    Purpose purpose{};
    LaunchRequest request;
    WorkspaceRequest workspace;  // its branch, hidden paths and setup come from the task and the settings
    Path directory;              // the project's top by default

    // For the task's own sandboxes.
    bool is_resumed = false;
    bool continues_conversation = false;
    bool only_prepares = false;  // the task is put on record, and no sandbox starts

    // For sandboxes without an export.
    Options options;             // beyond the settings that affect the purpose
    Path scratch;                // for the tier's state, and for setup's layer
    std::optional<Image> image;  // to add packages to
    BuildInputs build;
    RequestReplay replay;
    std::function<bool(const RegistryLogin&)> withholds_login;
    bool has_held_out = false;  // so nothing that the sandbox does is logged
};

// Checks the request and makes the layers in this process, then leaves the rest to a supervisor of its own.
Result<Launched> start_sandbox(const TaskContext& given, const Start& start);

// Refuses settings with which the task's next sandbox could not start.
Result<> check_settings(const Project& project, Task& task, const Options& typed);

}  // namespace berm
