#pragma once

// Findings as --json prints them.

#include "base/json.hpp"
#include "protocol/findings.hpp"

namespace berm::review {

Json findings_as_json(const Findings& findings);

}  // namespace berm::review
