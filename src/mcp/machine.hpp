#pragma once

// Where the tasks of `berm mcp` run: on this machine, or on a rig.

#include <map>

#include "mcp/runner.hpp"

namespace berm::mcp {

struct TaskStanding {
    std::string created;  // since a name can be used again
    bool is_running = false;
};

class Machine {
public:
    Machine() = default;
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    virtual ~Machine() = default;

    // The options that send each of berm's commands there.
    [[nodiscard]] virtual Strings options() const = 0;
    // Leaves out the tasks that are gone.
    virtual Result<std::map<std::string, TaskStanding>> standing_of(const Strings& tasks, Runner& runner) = 0;
    // What the agent is told of a task that has just started.
    virtual Result<std::string> opening_of(const std::string& task, Runner& runner) = 0;
    virtual Result<std::string> review_of(const std::string& task, Runner& runner) = 0;
    // No shell sees a tool's path, so this expands "~/".
    [[nodiscard]] virtual Path path_inside(const std::string& path) const = 0;
};

}  // namespace berm::mcp
