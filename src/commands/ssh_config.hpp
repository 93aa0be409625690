#pragma once

// The lines for ~/.ssh/config that make each running task a host.

#include "settings/command.hpp"

namespace berm::cli {

// Refuses a task or a command beside --config or --proxy.
Result<> check_ssh_words(const Arguments& arguments);
// `machine` is the options that tell berm where the tasks are.
Result<int> print_ssh_config(const Arguments& arguments, const Strings& machine);

}  // namespace berm::cli
