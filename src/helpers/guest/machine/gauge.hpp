#pragma once

#include "protocol/guest_messages.hpp"

namespace berm::guest {

protocol::MachineUse measure_machine();

}  // namespace berm::guest
