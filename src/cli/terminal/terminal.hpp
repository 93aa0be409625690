#pragma once

// A task never gets the user's terminal, only a private one that is made to look the same.

#include "commands/terminal.hpp"
#include "task/launch/launch.hpp"

namespace berm::cli {

// A terminal inside for each stream that is one here, and pipes for the rest.
protocol::Wiring wiring_like_ours(Attachment attachment = Attachment::attached);

}  // namespace berm::cli
