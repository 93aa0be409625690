// `login` and `logout`.
#include "agents/login_store.hpp"
#include "base/console.hpp"
#include "base/tree.hpp"
#include "cli/commands/commands.hpp"
#include "cli/tasks/logging_in.hpp"

namespace berm::cli {
namespace {

Result<agents::AgentPreset> agent_named(const Host& host, const std::string& name) {
    auto agent = agents::find_agent(host, name);
    return agent ? agent : fail("{}", agent.error().message);
}

Result<int> login(const Arguments& arguments) {
    const auto host = TRY(Host::find());
    TRY(log_in(host, TRY(agent_named(host, arguments.operand)), arguments.command));
    return 0;
}

Result<int> logout(const Arguments& arguments) {
    const auto host = TRY(Host::find());
    const auto agent = TRY(agent_named(host, arguments.operand));
    // A killed login may have left its tokens here.
    ScratchFolder::remove_stale(host.data / "scratch");
    if (const auto stored = agents::stored_login(host, agent.name); stored && !*stored)
        return refuse("berm has no login for {}", agent.title);
    TRY(agents::remove_login(host, agent.name));
    say(fmt::format("berm has forgotten its login for {}. To revoke it too, use your account's settings", agent.title));
    return 0;
}

}  // namespace

Command login_command() {
    return {.name = "login",
            .summary = "Make a login of berm's own for an agent; what follows -- goes to the agent's login command",
            .run = login,
            .command = CommandWords::optional,
            .operand = "AGENT",
            .has_project = false};
}

Command logout_command() {
    return {.name = "logout",
            .summary = "Forget berm's login for an agent",
            .run = logout,
            .operand = "AGENT",
            .has_project = false};
}

}  // namespace berm::cli
