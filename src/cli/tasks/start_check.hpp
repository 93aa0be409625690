#pragma once

#include "cli/commands/commands.hpp"
#include "verdict/verify.hpp"

// The verdict on the checkout as it is, for `verify --start` and `init`.
namespace berm::cli {

// It leaves no task behind.
Result<Verification> verify_checkout(const Project& users, const Options& typed, const LineHandler& on_line);
// With what to do about a red one.
void say_verdict_on_start(const Verification& found);

}  // namespace berm::cli
