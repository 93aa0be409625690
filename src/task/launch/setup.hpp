#pragma once

#include "layers/setup_layer.hpp"
#include "task/launch/no_export.hpp"

// The `setup` command, and the cache of what it leaves.
namespace berm {

// The code of the error for a setup command that ran and failed. Its message ends with the command's last output.
constexpr int setup_failed = -5;

// The layer for a commit, from the cache or made now. `start` is the user's state that the commit builds on. The caller
// holds the layers' lease. Notices are added to the task's record.
Result<LayerId> ensure_setup(const TaskContext& context, const ObjectId& start, const ObjectId& commit, SetupFor use);
// Says the output that such an error holds, and returns the rest.
Error say_setup_output(const Error& error);

}  // namespace berm
