#pragma once

// The verdict on the checkout as it is, for `verify --start` and `init`.

#include "cli/commands/commands.hpp"
#include "verdict/verify.hpp"

namespace berm::cli {

// Uses a throwaway task, and leaves none behind.
Result<Verification> verify_checkout(const Project& users, const Options& typed, const LineHandler& on_line);
// Also says what to do next.
void say_verdict_on_start(const Verification& found);

}  // namespace berm::cli
