#pragma once

// The rules under which macOS runs a helper. They are made on every system, so that the tests can read them.

#include "base/text.hpp"
#include "boundary/helper/confinement.hpp"

namespace berm::confine {

struct SeatbeltProfile {
    std::string rules;
    Strings parameters;  // names and values in turn. Paths go here, so that no path can add a rule
};

// Fails for a job that no helper on a laptop has.
Result<SeatbeltProfile> seatbelt_profile(const HelperRights& rights);

}  // namespace berm::confine
