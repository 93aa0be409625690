#pragma once

#include "config/configuration.hpp"
#include "protocol/messages.hpp"
#include "task/project.hpp"

namespace berm {

enum class Attachment : std::uint8_t { attached, detached };

struct LaunchRequest {
    Options options;  // as they were typed
    Strings command;  // for a resumed task, empty repeats its last one
    protocol::Wiring wiring;
    Attachment attachment = Attachment::attached;
    std::optional<AgentRun> agent;  // in place of the command; for a resumed task, without a name
    bool logs_in = false;           // the agent runs its login command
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
};

// These check the request and make the layers in this process, then leave the rest to a supervisor of its own.
Result<Launched> launch_new(const Project& project, const NewTask& wanted, const Configuration& configuration,
                            const LaunchRequest& request);
Result<Launched> launch_resumed(const Project& project, Task task, const std::optional<std::string>& onto,
                                const LaunchRequest& request);

}  // namespace berm
