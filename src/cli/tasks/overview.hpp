#pragma once

#include "cli/json_output.hpp"
#include "task/store/project.hpp"

// The user's tasks in every repository.
namespace berm::cli {

enum class Extent : std::uint8_t { running, all };

// Running ones first, then the newest.
std::vector<LiveTask> look_at_tasks(const Host& host, Extent extent);

// Returns what to tell the user.
Result<std::string> send_reply(const LiveTask& task, const protocol::Reply& reply);

}  // namespace berm::cli
