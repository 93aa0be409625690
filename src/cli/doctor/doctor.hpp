#pragma once

#include "config/configuration.hpp"
#include "task/report.hpp"

namespace berm::cli {

using Diagnoses = std::vector<Diagnosis>;

// One file each.
namespace doctor {

using Status = Diagnosis::Status;

Diagnoses examine_sandbox(const Host& host);
Diagnoses examine_machines(const Host& host);
Diagnoses examine_rig(const Host& host);
Diagnoses examine_model_server(const Options& options);
Diagnoses examine_agents(const Host& host);
Result<Diagnoses> prove_containment(const Host& host);
// False if there was nothing to fix.
Result<bool> fix_apparmor();

// The user's PATH, less any folder of the project around here.
std::string safe_search_path();

}  // namespace doctor
}  // namespace berm::cli
