#pragma once

// Boots or restores, explains and ends one virtual machine.

#include "tiers/vm/machine_setup.hpp"
#include "tiers/vm/program_sandbox.hpp"

namespace berm::vm {

// The folder of one sandbox. The host makes its disk, and never mounts or reads it.
struct MachineState {
    Path folder;

    [[nodiscard]] Path disk() const { return folder / "disk.ext4"; }
    [[nodiscard]] confine::State seed() const { return {folder / "seed"}; }
    [[nodiscard]] Path unpacked() const { return folder / "unpacked"; }
    [[nodiscard]] Path identity() const { return folder / "process"; }
    [[nodiscard]] Path origin() const { return folder / "origin.json"; }
    // Returns once no machine has the disk. A machine that has lost its supervisor first gets time to write.
    [[nodiscard]] Result<> await_rest() const;
};

struct MachineSpec {
    const MachineSetup& setup;
    Proof monitor;
    MachineState state;
    Limits limits;
    Identity user;
    std::vector<Path> concealed;
    Path seed;  // if given, the disk is made anew from this folder
    std::optional<confine::Root> share;
    std::vector<Path> images;
    protocol::Boot boot;
    bool has_peers = false;  // which must share its cores
    Path data;               // berm's, where saved machines are. Without it, the machine boots
};

// A monitor in its program sandbox, with a guest in it that has said Hello.
class Machine {
public:
    static Result<std::unique_ptr<Machine>> start(const MachineSpec& spec);
    explicit Machine(Duration patience) : patience_(patience) {}
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    ~Machine();

    protocol::GuestLink& guest() { return *guest_; }
    // The guest's Ready, or an error as from `explain`.
    Result<protocol::Ready> await_ready();
    // Hangs up, and waits for the machine to write its disk out.
    Result<> shut_down();
    // Ends the machine, and adds what became of the monitor, and the console's last lines.
    Error explain(const Error& error);
    [[nodiscard]] const std::vector<Path>& missed_mounts() const { return sandbox_->missed_mounts(); }
    [[nodiscard]] bool was_restored() const { return begins_ == Begins::from_saved_state; }
    [[nodiscard]] Bytes private_memory() const { return sandbox_->private_memory(); }

private:
    static Result<std::unique_ptr<Machine>> boot(const MachineSpec& spec, Duration patience);
    // Returns how long the machine took to boot.
    static Result<Duration> save(const MachineSpec& spec, const Path& file, Duration patience);

    // Readies the disk, and the monitor's sandbox.
    Result<MonitorCall> prepare(const MachineSpec& spec, Begins begins, const Path& saved_state);
    // Starts the monitor, and waits for the machine's first process.
    Result<> await_first_process(const MonitorCall& call, Duration time_allowed);
    Result<> start_guest(const MachineSpec& spec, const MonitorCall& call, Duration time_allowed);

    std::string name_;
    Duration patience_;
    Duration time_to_wake_{};  // from the start of the monitor until the first process spoke
    Begins begins_ = Begins::by_booting;
    bool is_running_ = false;
    bool is_ready_ = false;
    std::shared_ptr<char> membership_;  // counts this machine among those of the process
    // Destroyed from the bottom up.
    Fd disk_lock_;
    std::unique_ptr<confine::Cgroup> cgroup_;
    std::unique_ptr<ProgramSandbox> sandbox_;
    std::unique_ptr<protocol::GuestLink> guest_;
};

std::uint32_t cores_for(const Limits& limits);
// How long a machine may take to boot, and stay silent afterwards. BERM_VM_PATIENCE sets it.
Result<Duration> patience_for(const Proof& monitor);

}  // namespace berm::vm
