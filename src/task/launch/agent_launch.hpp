#pragma once

#include "agents/fitting.hpp"
#include "task/launch/start.hpp"

// What launching a task takes where it runs an agent.
namespace berm {

//  Without an agent, this does nothing.
Result<agents::Fitted> fit_requested_agent(Plan& plan, const Host& host, const Settings& settings, const Start& start);
protocol::Wiring wiring_for(const LaunchRequest& request);
// Without a command, a task goes on as it was.
Result<LaunchRequest> request_to_resume(const TaskRecord& record, LaunchRequest request, bool continues);
void note_agent(TaskRecord& record, const LaunchRequest& request, const Plan& plan, const agents::Fitted& fitted);

}  // namespace berm
