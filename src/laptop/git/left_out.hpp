#pragma once

// Tells the user what of their checkout a new task lacks. The rig cannot name what it never gets.

#include <list>

#include "laptop/call.hpp"
#include "laptop/git/mirrored.hpp"

namespace berm::laptop {

// The project is the first of `all`, and each has been looked at.
Strings notices_on_what_stays(const Call& call, const std::list<Mirrored>& all);

}  // namespace berm::laptop
