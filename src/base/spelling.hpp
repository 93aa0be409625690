#pragma once

// Finds what a mistyped name may have meant.

#include "base/text.hpp"

namespace berm {

// The known name that is closest to a mistyped one.
std::string nearest(std::string_view typed, const Strings& known);

}  // namespace berm
