#pragma once

// What the guest does for --docker. Apart from `start_sandbox_helper`, these run in the engine's containers.

#include "protocol/helper_messages.hpp"

namespace berm::guest {

// Takes the word after `container_role`, and returns the status to exit with.
int play_in_container(std::string_view role);

// Is the task's switch, or holds one container's network and answers its look-ups, until the filter hangs up.
int serve_network(const protocol::HelperLink& filter);
// Waits for a build's next connection to the outside. Prints its host and port on a line, then relays it.
int relay_to_gateway();

enum class Side : std::uint8_t { sandbox, copy };
// Keeps one side of the task's shared folders, until the filter hangs up.
int serve_shared_files(const protocol::HelperLink& filter, Side side, const Strings& environment);
// Leaves a process of the task's that serves the sandbox's side, so the filter sees only what the task can see.
void start_sandbox_helper(const Strings& environment);

inline protocol::FromHelper answer_for(const Result<>& outcome) {
    if (outcome) return protocol::Done{};
    return protocol::Failed{outcome.error().message};
}

}  // namespace berm::guest
