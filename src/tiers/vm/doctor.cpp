#include "tiers/tier.hpp"
#include "tiers/vm/setup.hpp"
#include "tiers/vm/vm.hpp"

namespace berm::vm {

Diagnoses examine_machines(const Host& host) {
    const auto setup = load_setup(setup_folder(host.data));
    Diagnoses found;
    if (setup) {
        found.push_back({"vm kernel", Diagnosis::Status::ok, setup->kernel_version});
    } else {
        found.push_back({"vm kernel",
                         setup.error().code == ENOENT ? Diagnosis::Status::warning : Diagnosis::Status::failed,
                         setup.error().message});
    }
    const auto search_path = safe_search_path();
    const auto proofs = setup.value_or(MachineSetup{}).proofs;
    for (const auto& monitor : monitors) {
        const auto proof = std::ranges::find(proofs, monitor.monitor, &Proof::monitor);
        if (proof != proofs.end()) {
            found.push_back(
                {monitor.name,
                 proof->failure.empty() && !proof->emulated ? Diagnosis::Status::ok : Diagnosis::Status::warning,
                 "at set-up, it " + describe(*proof)});
        } else if (find_monitor(monitor, search_path)) {
            found.push_back({monitor.name, Diagnosis::Status::warning,
                             "installed, but never run here, so it is not used. `berm vm setup` tries it"});
        } else if (!monitor.is_qemu()) {
            found.push_back({monitor.name, Diagnosis::Status::ok, "not installed, and never run here"});
        }
    }
    return found;
}

}  // namespace berm::vm
