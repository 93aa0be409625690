#pragma once

// The user's trust in a project, for one rig. The laptop asks for it and records it itself, since trust lets a project
// make the laptop send things.

#include "agents/project_view.hpp"
#include "boundary/plan.hpp"
#include "laptop/call.hpp"

namespace berm::laptop {

// Nothing where no text of berm.toml is trusted.
Result<std::optional<std::string>> trusted_project_file(const Host& host, const std::string& rig,
                                                        const Repository& repository);
// Also brings the call's configuration up to date.
Result<> trust_project_file(Call& call, const std::string& text);

// What an agent's files may name in the call's project.
Result<agents::ProjectView> view_of_project(const Call& call, const Settings& settings);
// A sandbox as it would be on the laptop, as far as the gathering of an agent's files needs one.
Plan sketch_of_sandbox(const Call& call);

// What the rig is told. For `berm trust`, this first does the laptop's part of the command.
Result<protocol::LentTrust> settle_trust(Call& call);

}  // namespace berm::laptop
