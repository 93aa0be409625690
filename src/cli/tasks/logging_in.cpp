#include "cli/tasks/logging_in.hpp"

#include "agents/login_store.hpp"
#include "base/console.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "task/launch/login.hpp"

namespace berm::cli {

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
    TRY(task.store());
    say(fmt::format("logged in. Tasks use it without seeing it, until `berm logout {}`", agent.name));
    return {};
}

Result<bool> offer_login(const Host& host, const std::string& agent) {
    const auto preset = TRY(agents::find_agent(host, agent));
    if (!confirm(fmt::format("{} has no key or login yet. Log in now?", preset.title))) return false;
    TRY(log_in(host, preset, {}));
    return true;
}

}  // namespace berm::cli
