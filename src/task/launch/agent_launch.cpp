#include "task/launch/agent_launch.hpp"

#include "task/supervisor/gateway_process.hpp"

namespace berm {

Result<agents::Fitted> fit_requested_agent(Plan& plan, const Host& host, const Settings& settings, const Start& start) {
    const auto& request = start.request;
    if (!request.agent) return agents::Fitted{};
    if (start.purpose == Purpose::login) {
        TRY(agents::fit_login(plan, host, TRY(agents::find_agent(host, request.agent->name)),
                              request.agent->arguments));
        return agents::Fitted{};
    }
    const auto measure_context = [&]() -> Result<std::uint32_t> {
        return TRY(examine_model(plan.gateway.model, {})).context;
    };
    auto fitted =
        TRY(agents::fit_agent(plan, {host, settings, *request.agent, start.continues_conversation, measure_context}));
    const auto& agent = *request.agent;
    if (!agent.prompt && agent.arguments.empty() && !request.wiring.is_interactive())
        return fail("{0} needs a terminal, or something to do: `berm run {0} -p TEXT`, or `-p -` for standard input",
                    agent.name);
    return fitted;
}

// Some agents wait for an open input to end.
protocol::Wiring wiring_for(const LaunchRequest& request) {
    auto wiring = request.wiring;
    if (request.round || (request.agent && request.agent->prompt)) wiring.input = protocol::Wire::nothing;
    return wiring;
}

Result<LaunchRequest> request_to_resume(const TaskRecord& record, LaunchRequest request, bool continues) {
    request.options = record.options.followed_by(request.options);
    const auto prompt = request.agent ? request.agent->prompt : std::nullopt;
    if (prompt && (!record.agent || !request.command.empty()))
        return fail("-p is for a task that was started with an agent, and takes no command. Leave it out");
    if (!request.command.empty()) return request;
    if (!record.agent) {
        request.command = record.command;
        return request;
    }
    request.agent = record.agent;
    if (prompt || (continues && request.wiring.is_interactive())) {
        request.agent->prompt = prompt;
    } else if (continues) {
        request.agent->prompt = "Go on with the task.";
    }
    return request;
}

void note_agent(TaskRecord& record, const LaunchRequest& request, const Plan& plan, const agents::Fitted& fitted) {
    record.opened_for_agent = fitted.opened;
    // A round's prompt holds the last failure, which is no part of what the user typed.
    if (!request.round) record.command = request.agent ? request.agent->words() : request.command;
    if (!request.agent) return;
    if (!request.round) record.agent = request.agent;
    record.kept_in_home = plan.kept_in_home;
    append(record.notices, fitted.notices);
    for (const auto& server : fitted.network_paths) {
        if (!contains(record.network_paths, server)) record.network_paths.push_back(server);
    }
}

}  // namespace berm
