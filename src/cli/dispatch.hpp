#pragma once

#include "base/text.hpp"

namespace berm::cli {

// Runs a command line, and returns the exit status.
int dispatch(Strings words);

}  // namespace berm::cli
