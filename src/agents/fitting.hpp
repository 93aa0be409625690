#pragma once

// Turns the Plan of a sandbox into one that runs an agent, or the agent's login command.

#include "agents/agent_preset.hpp"
#include "agents/agent_run.hpp"
#include "agents/lent_context.hpp"
#include "agents/memory.hpp"
#include "agents/project_view.hpp"
#include "boundary/plan.hpp"
#include "settings/settings.hpp"

namespace berm::agents {

// In tokens. With less, an agent on a local model works badly.
constexpr std::uint64_t comfortable_context = 32768;

struct Fitted {
    Strings notices;
    Strings opened;
    Strings network_paths;
    std::vector<PlannedFile> project_files;  // which git ignores
    std::optional<Memory> memory;
};

struct Fitting {
    const Host& host;
    const Settings& settings;
    const AgentRun& run;
    const ProjectView& project;
    bool continues = false;  // a conversation of this task was kept
    // The tokens that the local server gives a request, or 0 where it does not say.
    std::function<Result<std::uint32_t>()> measure_context;
    std::string session;                // the id of the conversation to continue, if one is known
    const LentContext* lent = nullptr;  // in place of this machine's instructions and settings
};

// Gives a plan the agent's command, home, servers and way to its model.
Result<Fitted> fit_agent(Plan& plan, const Fitting& fitting);

// What the project's files for any agent name, and a task gets only once that is trusted. Links are resolved.
Result<std::vector<Path>> paths_that_need_trust(const Host& host, const Plan& plan, ProjectView view);

// Gives a plan one of the agent's own commands, such as its login, which gets no key and none of the user's files.
Result<> fit_login(Plan& plan, const Host& host, const AgentPreset& agent, const Strings& arguments);

}  // namespace berm::agents
