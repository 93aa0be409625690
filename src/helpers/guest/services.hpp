#pragma once

// Starts the project's `services`, such as a database, before the task's command.

#include "protocol/guest_messages.hpp"

namespace berm::guest {

// Starts each shell command in turn, and waits until it is ready. They live on as children of process 1. A failure is
// printed, and gives false unless the settings let it pass.
bool start_services(const protocol::Configure& settings, const Strings& environment);

// Whether a process other than the guest is running, or waiting for the disk.
bool is_anything_working();

}  // namespace berm::guest
