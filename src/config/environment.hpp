#pragma once

#include "config/options.hpp"
#include "rules/plan.hpp"

namespace berm {

// The sandbox's variables: an allow-list of the host's, berm's own, then --env-file and --env.
Result<Strings> plan_environment(const Options& options, const Plan& plan, const Strings& own);

}  // namespace berm
