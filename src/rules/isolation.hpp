#pragma once

#include <cstdint>

#include "base/result.hpp"

namespace berm {

// From the weakest boundary to the strongest. Docker's has no user namespace, and its daemon is root.
enum class Isolation : std::uint8_t { docker, native, podman, gvisor, microvm, vm };

Result<Isolation> parse_isolation(std::string_view name);
std::string_view name_of(Isolation isolation);

}  // namespace berm
