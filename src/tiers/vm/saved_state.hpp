#pragma once

// The cache of saved machines. Each is QEMU's copy of a machine that has booted with blank drives and an empty share,
// and has not been told of any task. Restoring one takes the place of a boot.

#include <functional>

#include "tiers/vm/machine_setup.hpp"

namespace berm::vm {

struct SavedState {
    Path file;
    Fd lease;  // the file stays while this is held

    // For a state that a monitor cannot restore, or not sooner than it boots. Machines like it then boot, until the
    // host restarts.
    void give_up() const;
};

// Finds the state for this hardware, or has `save` write it to a file. Nothing if the machine has to boot.
std::optional<SavedState> ensure_saved_state(const Path& data, const MachineSetup& setup, const Proof& monitor,
                                             Hardware hardware, const std::function<Result<>(const Path&)>& save);

// Stops the machine at the other end of QEMU's `control` socket, and copies its state to `file`.
Result<> write_state(const Fd& control, const Path& file, Duration patience);

}  // namespace berm::vm
