#pragma once

#include "base/process.hpp"
#include "boundary/sandbox/root.hpp"

// How gVisor and Podman are started. Each runs in an engine sandbox: namespaces of berm's that hold the host's system,
// the task's root at `task_root`, and nothing else. All that the engine starts, mounts and stores ends with its engine
// sandbox.
namespace berm::oci {

constexpr const char* task_root = "/box";

struct EngineJob {
    Strings command;
    Strings capabilities;  // over the engine sandbox's namespaces alone
    std::string runtime;   // for Podman; empty for its usual one
    Bytes memory;
};

// These add what the engine needs to the engine sandbox.
Result<Invocation> call_gvisor(confine::Root& engine_root, const EngineJob& job);
Result<Invocation> call_podman(confine::Root& engine_root, const EngineJob& job);

Result<Path> find_gvisor();
Result<Path> find_podman();

}  // namespace berm::oci
