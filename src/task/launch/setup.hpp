#pragma once

// Runs the `setup` command, and caches what it leaves as a layer.

#include "layers/setup_layer.hpp"
#include "task/launch/headless.hpp"

namespace berm {

// The code of the error for a setup command that ran and failed. Its message ends with the command's last output.
constexpr int setup_failed = -5;

// The layer for a commit, from the cache or made now. `start` is the user's state that the commit builds on. The caller
// holds the layers' lease. Notices are added to the task's record.
Result<LayerId> ensure_setup(const TaskContext& context, const ObjectId& start, const ObjectId& commit, SetupFor use);
// Says the output that a `setup_failed` error holds, and returns the error without it.
Error say_setup_output(const Error& error, const Configuration& configuration);

}  // namespace berm
