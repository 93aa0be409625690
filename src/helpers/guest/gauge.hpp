#pragma once

// Measures what a task uses from the inside, for the tiers where the host cannot see that.

#include "protocol/guest_messages.hpp"

namespace berm::guest {

protocol::MachineUse measure_machine();
protocol::MachineUse measure_container();

}  // namespace berm::guest
