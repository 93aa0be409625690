#pragma once

// The part of a call that writes the files which `review --html` and `check --markdown` or `--sarif` name.

#include "laptop/call.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> reports_part(Call& call);

}  // namespace berm::laptop
