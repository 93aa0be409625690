#pragma once

#include "boundary/plan.hpp"
#include "settings/configuration.hpp"

namespace berm {

// The sandbox's variables: an allow-list of the host's, the image's, the devcontainer's, berm's own, then --env-file
// and --env.
Result<> plan_environment(const Configuration& configuration, Plan& plan, const Strings& own);

}  // namespace berm
