#pragma once

#include <cstdint>

#include "base/result.hpp"

namespace berm {

// From the weakest boundary to the strongest. Docker's has no user namespace, and its daemon is root. A pod's is as
// strong as its RuntimeClass, which berm cannot check.
enum class Isolation : std::uint8_t { docker, kubernetes, native, podman, gvisor, microvm, vm };

Result<Isolation> parse_isolation(std::string_view name);
std::string_view name_of(Isolation isolation);

}  // namespace berm
