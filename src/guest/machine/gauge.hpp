#pragma once

#include "protocol/messages.hpp"

namespace berm::guest {

protocol::MachineUse measure_machine();

}  // namespace berm::guest
