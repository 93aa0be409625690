#pragma once

// The host's variables that a task gets unasked: a short allow-list, since any other may hold a key.

#include <map>

#include "boundary/plan.hpp"

namespace berm {

using Variables = std::map<std::string, std::string, std::less<>>;

Variables inherited_variables(const Plan& plan);

}  // namespace berm
