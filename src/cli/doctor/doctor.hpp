#pragma once

#include "config/configuration.hpp"
#include "task/report.hpp"
#include "workspace/git.hpp"

namespace berm::cli {

using Diagnoses = std::vector<Diagnosis>;

// One file each.
namespace doctor {

using Status = Diagnosis::Status;

Diagnoses examine_sandbox(const Host& host);
Diagnoses examine_machines(const Host& host);
Diagnoses examine_containers(const Host& host);
Diagnoses examine_cluster(const Host& host, const Options& options);
Diagnoses examine_rig(const Host& host);
Diagnoses examine_model_server(const Options& options);
Diagnoses examine_agents(const Host& host);
// Starts a sandbox, and runs a command in it.
Result<> try_tier(const Host& host, std::string_view tier);

Result<Diagnoses> prove_containment(const Host& host);
// False if there was nothing to fix.
Result<bool> fix_apparmor();

}  // namespace doctor
}  // namespace berm::cli
