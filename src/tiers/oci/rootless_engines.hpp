#pragma once

#include "base/process.hpp"
#include "tiers/native/root.hpp"

// How gVisor and Podman are started. Each runs in a yard: namespaces of berm's that hold the host's system, the task's
// root at `task_root`, and nothing else. All that the engine starts, mounts and stores ends with its yard.
namespace berm::oci {

constexpr const char* task_root = "/box";

// These add what the engine needs to the yard.
Result<Invocation> call_gvisor(native::Root& yard);
Result<Invocation> call_podman(native::Root& yard, const Plan& plan);

Result<Path> find_gvisor();
Result<Path> find_podman();

}  // namespace berm::oci
