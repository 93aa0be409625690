#pragma once

// Evidence as a task's record holds it, and as --json prints it. The readers throw where it is damaged.

#include "base/json.hpp"
#include "task/store/evidence.hpp"

namespace berm {

Json evidence_to_json(const std::optional<Evidence>& evidence);
Evidence evidence_of(const Json& value);

Json held_out_to_json(const std::optional<HeldOutEvidence>& evidence);
HeldOutEvidence held_out_of(const Json& value);

}  // namespace berm
