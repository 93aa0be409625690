#pragma once

// The checks and the one repair of `berm doctor`.

#include "boundary/git/git.hpp"
#include "cli/json_output.hpp"
#include "settings/configuration.hpp"

namespace berm::cli::doctor {

using Status = Diagnosis::Status;

Diagnoses examine_rig(const Host& host);
Diagnoses examine_model_server(const Settings& settings);
Diagnoses examine_agents(const Host& host, bool has_sandboxes);
Diagnosis examine_login_shell(const Host& host);

Result<Diagnoses> prove_containment(const Host& host);
// False if there was nothing to fix.
Result<bool> fix_apparmor();

}  // namespace berm::cli::doctor
