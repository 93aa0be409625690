#pragma once

#include "base/loop.hpp"
#include "config/configuration.hpp"
#include "protocol/messages.hpp"
#include "task/project.hpp"

namespace berm {

enum class Attachment : std::uint8_t { attached, detached };

// What a loop adds to one of its sandboxes.
struct Round {
    std::string prompt;
    Strings environment;
    std::optional<Clock::time_point> deadline;
};

struct LaunchRequest {
    Options options;  // as they were typed
    Strings command;  // for a resumed task, empty repeats its last one
    protocol::Wiring wiring;
    Attachment attachment = Attachment::attached;
    std::optional<AgentRun> agent;  // in place of the command; for a resumed task, without a name
    bool logs_in = false;           // the agent runs its login command
    std::optional<Round> round;
};

struct NewTask {
    std::optional<TaskName> name;
    std::optional<std::string> from;
    bool throwaway = false;
};

// A supervisor that has been started, and the way to it.
struct Launched {
    TaskName name;
    Fd supervisor;
    pid_t process = 0;
};

// These check the request and make the layers in this process, then leave the rest to a supervisor of its own.
Result<Launched> launch_new(const Project& project, const NewTask& wanted, const Configuration& configuration,
                            const LaunchRequest& request);
Result<Launched> launch_resumed(const Project& project, Task& task, const std::optional<std::string>& onto,
                                const LaunchRequest& request);

// Checks the request and puts a task on record, marked running, with no sandbox yet.
Result<Task> begin_task(const Project& project, const NewTask& wanted, const Configuration& configuration,
                        const LaunchRequest& request);
Result<ObjectId> commit_named(const Repository& repository, std::string_view option, const std::string& revision);

}  // namespace berm
