#pragma once

// What an agent reads, gathered and filtered on a laptop, for a task on a rig.

#include "agents/agent_preset.hpp"
#include "agents/project_view.hpp"
#include "boundary/plan.hpp"
#include "settings/lent.hpp"

namespace berm::agents {

// Named values, so that only those that have changed need travel. The paths in the names are the laptop's.
//   about            JSON, with all that is no file
//   file PATH        its mode in four digits, then its content
//   settings PATH    JSON; PATH is as in AgentSetup::settings_files
//   note PATH        a space, then a note of the agent's memory
using Context = std::map<std::string, std::string>;

struct ContextToLend {
    Context context;
    std::map<std::string, std::string> keys;  // of the MCP servers that the user has named; never part of the context
    Path memory;                              // the folder, if the task gets the agent's memory
};

// `plan` is a sketch of the sandbox with the laptop's own paths. A guard that is not whole is an error.
Result<ContextToLend> gather_to_lend(const Host& host, const Settings& settings, const std::string& agent, Plan plan,
                                     const ProjectView& view);

// On the rig.
struct LentContext {
    Context context;
    Shelf shelf;
    Path scratch;  // the task's own, for files that can only be shown from a disk
};

}  // namespace berm::agents
