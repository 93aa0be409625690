#pragma once

// What `berm doctor` does in both builds: it checks git, and prints all the checks.

#include "protocol/diagnosis.hpp"

namespace berm::cli {

Diagnosis examine_git();
bool has_failure(const Diagnoses& found);

struct MachineDiagnoses {
    std::string machine;  // "laptop" or "rig"; empty where there is only one
    std::string heading;
    Diagnoses found;
};
// Returns doctor's exit status.
int print_diagnoses(const std::vector<MachineDiagnoses>& machines, bool as_json);

}  // namespace berm::cli
