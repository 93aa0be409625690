#pragma once

// A native sandbox for a host program that handles what a task made: a monitor, or a tool that makes a disk.

#include <limits>

#include "boundary/sandbox/box.hpp"
#include "protocol/machine_messages.hpp"

namespace berm::vm {

struct ProgramSandboxSpec {
    confine::Root root;  // beyond the host's system, /dev and /proc
    Identity user;
    std::vector<Path> concealed;
    const confine::Cgroup* cgroup = nullptr;
    Path identity_file;
    Bytes largest_file{std::numeric_limits<std::uint64_t>::max()};
    std::uint32_t cores = 0;  // 0 for any
};

class ProgramSandbox {
public:
    static Result<ProgramSandbox> open(const ProgramSandboxSpec& spec);

    // Runs a program to its end. The error has the program's last output.
    Result<> run(const Strings& command);
    // Returns the stream to the monitor's guest.
    Result<Fd> start_monitor(const protocol::RunProgram& monitor, Duration patience);
    // The next socket that the monitor was started with.
    Result<Fd> take_socket(Duration patience);
    // Whether the monitor has added a system call filter of its own.
    [[nodiscard]] bool has_inner_filter() const;
    // What the programs inside have in memory that no other process shares.
    [[nodiscard]] Bytes private_memory() const;
    // Kills the program, unless it ends by itself in time.
    protocol::ProgramEnded await_end(Duration patience);
    [[nodiscard]] const std::vector<Path>& missed_mounts() const { return box_->missed_mounts(); }

private:
    [[nodiscard]] protocol::RunnerLink runner() const { return protocol::RunnerLink(box_->guest().stream()); }

    Fd stream_socket_;
    std::unique_ptr<confine::Box> box_;
};

}  // namespace berm::vm
