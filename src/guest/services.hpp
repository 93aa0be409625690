#pragma once

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::guest {

// Starts each shell command in turn, and waits until it is ready. They live on as children of process 1. False if one
// failed, which has then been said.
bool start_services(const Strings& commands, const Strings& environment, const Path& directory);

}  // namespace berm::guest
