#pragma once

#include "base/process.hpp"
#include "tiers/native/root.hpp"

// How gVisor and Podman are started. Each runs in a yard: namespaces of berm's that hold the host's system, the task's
// root at `task_root`, and nothing else. All that the engine starts, mounts and stores ends with its yard.
namespace berm::oci {

constexpr const char* task_root = "/box";

struct EngineJob {
    Strings command;
    Strings capabilities;  // over the yard's namespaces alone
    std::string runtime;   // for Podman; empty for its usual one
    Bytes memory;
};

// These add what the engine needs to the yard.
Result<Invocation> call_gvisor(native::Root& yard, const EngineJob& job);
Result<Invocation> call_podman(native::Root& yard, const EngineJob& job);

Result<Path> find_gvisor();
Result<Path> find_podman();

}  // namespace berm::oci
