#pragma once

#include <cstdint>

#include "base/result.hpp"

namespace berm {

// From the weakest boundary to the strongest.
enum class Isolation : std::uint8_t { native, microvm, vm };

Result<Isolation> parse_isolation(std::string_view name);
std::string_view name_of(Isolation isolation);

}  // namespace berm
