#pragma once

// Starts a sandbox for a new task, or for one that goes on.

#include "task/launch/start.hpp"

namespace berm {

struct NewTask {
    std::optional<TaskName> name;
    std::optional<std::string> from;
    bool throwaway = false;
    Purpose purpose = Purpose::work;
};

Result<Launched> launch_new(const Project& project, const NewTask& wanted, const Configuration& configuration,
                            const LaunchRequest& request);
Result<Launched> launch_resumed(const Project& project, Task& task, const std::optional<std::string>& onto,
                                const LaunchRequest& request);

// Checks the request and puts a task on record, marked running, with no sandbox yet.
Result<Task> begin_task(const Project& project, const NewTask& wanted, const Configuration& configuration,
                        const LaunchRequest& request);
Result<ObjectId> commit_named(const Repository& repository, std::string_view option, const std::string& revision);

}  // namespace berm
