#pragma once

// A Box is a native sandbox: berm-guest as process 1 of new namespaces, in a root built for it.

#include "base/process.hpp"
#include "boundary/kernel/cgroup.hpp"
#include "boundary/sandbox/root.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::confine {

enum class Role : std::uint8_t {
    serve,
    export_layer,
    run_programs,
    // Process 1 is a container engine, which starts the guest. The engine keeps its capabilities in the box.
    run_engine,
};

struct BoxSpec {
    const Root& root;
    Identity user;
    Role role = Role::serve;
    bool user_namespaces = false;
    std::uint32_t cores = 0;  // 0 leaves the affinity alone
    const Cgroup* cgroup = nullptr;
    Path identity_file;  // where to record the process, for end_recorded
    Strings addresses;
    const Fd* gateway_socket = nullptr;
    // Makes the sources of the writable mounts, while the box gets on with the others.
    std::function<Result<>()> make_writable = [] { return Result<>{}; };
    Invocation engine;
    const Fd* engine_errors = nullptr;
};

// The sandbox dies with this object. Unless its role is run_programs, it also dies with this process.
class Box {
public:
    static Result<std::unique_ptr<Box>> start(const BoxSpec& spec);
    static Result<> record(const Path& identity_file, pid_t process, const Cgroup* cgroup);
    // Ends the box that an identity file names, if the box outlives `grace`, and waits for its last process.
    static Result<> end_recorded(const Path& identity_file, Duration grace = {});

    Box(Child process, Fd stream, Fd report, Role role)
        : process_(std::move(process)), guest_(std::move(stream)), report_(std::move(report)), role_(role) {}

    // Waits for the root to be built and the guest to confine itself, then reads the confinement back from outside.
    Result<protocol::Ready> await_ready(Duration patience);

    protocol::GuestLink& guest() { return guest_; }
    [[nodiscard]] pid_t pid() const { return process_.pid(); }
    [[nodiscard]] Path process() const { return fmt::format("/proc/{}", pid()); }
    [[nodiscard]] const std::vector<Path>& missed_mounts() const { return missed_; }

private:
    Child process_;
    protocol::GuestLink guest_;
    Fd report_;
    Role role_;
    std::vector<Path> missed_;
};

}  // namespace berm::confine
