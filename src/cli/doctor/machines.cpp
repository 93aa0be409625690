#include "cli/doctor/doctor.hpp"
#include "tiers/tier.hpp"
#include "tiers/vm/setup.hpp"

namespace berm::cli::doctor {

Diagnoses examine_machines(const Host& host) {
    const auto kit = vm::load_kit(vm::kit_folder(host.data));
    Diagnoses found;
    if (kit) {
        found.push_back({"vm kernel", Status::ok, kit->kernel_version});
    } else {
        found.push_back(
            {"vm kernel", kit.error().code == ENOENT ? Status::warning : Status::failed, kit.error().message});
    }
    const auto search_path = safe_search_path();
    const auto proofs = kit.value_or(vm::Kit{}).proofs;
    for (const auto& monitor : vm::monitors) {
        const auto proof = std::ranges::find(proofs, monitor.monitor, &vm::Proof::monitor);
        if (proof != proofs.end()) {
            found.push_back({monitor.name, proof->failure.empty() && !proof->emulated ? Status::ok : Status::warning,
                             "at set-up, it " + describe(*proof)});
        } else if (vm::find_monitor(monitor, search_path)) {
            found.push_back({monitor.name, Status::warning,
                             "installed, but never run here, so it is not used. `berm vm setup` tries it"});
        } else if (!monitor.is_qemu()) {
            found.push_back({monitor.name, Status::ok, "not installed, and never run here"});
        }
    }
    const auto usual = ready_tier({.data = host.data});
    found.push_back({"auto", usual ? Status::ok : Status::failed, usual ? (*usual)->name() : usual.error().message});
    return found;
}

}  // namespace berm::cli::doctor
