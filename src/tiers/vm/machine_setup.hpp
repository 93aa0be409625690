#pragma once

// What `berm vm setup` leaves: a kernel, its drivers, and the monitors that have booted it on this machine.

#include "base/loop.hpp"
#include "tiers/vm/monitors.hpp"

namespace berm::vm {

struct Proof {
    Monitor monitor{};
    Path program;
    bool emulated = false;
    bool has_share = false;
    Duration boot{};
    std::string failure;  // empty where it booted
};

struct MachineSetup {
    Path files;
    std::string kernel_version;
    std::vector<Proof> proofs;

    [[nodiscard]] Path kernel() const { return files / "kernel"; }
    [[nodiscard]] Path drivers(std::string_view group) const { return files / fmt::format("{}.cpio", group); }
    // The first monitor of the tier that has booted and is still installed.
    [[nodiscard]] Result<Proof> monitor_for(Isolation tier, bool may_emulate) const;
};

// BERM_VM_DIR, or a folder of berm's data.
Path setup_folder(const Path& data);
// The error's code is ENOENT where this machine has no set-up.
Result<MachineSetup> load_setup(const Path& folder);
std::string setup_as_json(const MachineSetup& setup);
Result<> save_setup(const MachineSetup& setup);

constexpr const char* kvm_device = "/dev/kvm";
Result<> check_kvm();
bool is_emulation_allowed();
// Whether a microVM has booted here with hardware virtualization.
Result<bool> has_proved_hardware(const Path& data);

}  // namespace berm::vm
