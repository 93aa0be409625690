// `login` and `logout`: berm's own login for an agent.

#include "task/launch/login.hpp"
#include "agents/login_store.hpp"
#include "base/console.hpp"
#include "base/tree.hpp"
#include "cli/commands/commands.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"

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

Result<> log_in(const Host& host, const agents::AgentPreset& agent, const Strings& arguments) {
    if (!agent.login)
        return fail("there is no login for {}: {}. {}", agent.title, agent.no_login, agents::ways_to_a_model(agent));
    const auto task = TRY(LoginTask::prepare(host, agent));
    auto launched = TRY(task.launch(arguments, wiring_like_ours()));
    say(fmt::format(
        "{}'s own login follows, in a sandbox. Open its link in your browser. Your login on the host is not touched",
        agent.title));
    const auto status = TRY(follow_launched(std::move(launched), Attachment::attached));
    if (status != 0) return refuse("the login ended with status {}, so nothing was stored", status);
    if (const auto& variable = agent.login->prints; !variable.empty()) {
        say(fmt::format(
            "berm may not store this token, and has not. Export it as {}, and tasks use it without seeing it",
            variable));
        if (agents::stored_login(host, agent.name).value_or(std::nullopt))
            say(fmt::format("once you have, `berm logout {}` forgets the login that berm stored before", agent.name));
        return {};
    }
    TRY(task.store());
    say(fmt::format("logged in. Tasks use it without seeing it, until `berm logout {}`", agent.name));
    return {};
}

Handlers login_handlers() {
    return {{"login", login}, {"logout", logout}};
}

}  // namespace berm::cli
