#pragma once

// Gives a sandbox on a rig what the laptop has lent to its task.

#include "agents/lent_context.hpp"
#include "task/launch/start.hpp"

namespace berm {

// Nothing for a task that was started on this machine.
Result<std::optional<agents::LentContext>> lent_context_of(const TaskContext& context, const std::string& agent);

// Adds the project's ignored files that --copy and --carry name.
Result<> add_lent_files(const TaskContext& context, Purpose purpose, LayerStore& layers, Workspace& workspace);
// The slot of the layers that hold copies of one item of a shelf.
std::string slot_of_lent(const std::string& item);

}  // namespace berm
