#pragma once

#include "base/path.hpp"
#include "base/text.hpp"

// Some runners load no hook. A shim stands in front of them on PATH, adds the options that make them report every
// test, and keeps what they say. Any other use of the program passes straight through.
namespace berm::guest {

Strings shimmed_programs();
// Returns the real program's exit status.
int run_shim(const Path& shim, Strings arguments);

}  // namespace berm::guest
