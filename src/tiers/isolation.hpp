#pragma once

// The tiers' names, from the weakest boundary to the strongest. The table of settings reads them, so this needs no
// library.

#include <array>
#include <optional>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

// Docker's has no user namespace, and its daemon is root. A pod's is as strong as its RuntimeClass, which berm cannot
// check.
enum class Isolation : std::uint8_t { docker, kubernetes, native, podman, gvisor, microvm, vm };
inline constexpr std::array isolation_names{"docker", "kubernetes", "native", "podman", "gvisor", "microvm", "vm"};

inline std::string_view name_of(Isolation isolation) {
    return isolation_names.at(static_cast<std::size_t>(isolation));
}

inline Result<Isolation> parse_isolation(std::string_view name) {
    const auto* found = std::ranges::find(isolation_names, lower_case(name));
    if (found != isolation_names.end()) return static_cast<Isolation>(found - isolation_names.begin());
    return fail("this berm has no isolation tier '{}'. It has {}", name,
                join({isolation_names.begin(), isolation_names.end()}, ", "));
}

inline Result<std::optional<Isolation>> isolation_or_auto(std::string_view name) {
    if (name.empty() || lower_case(name) == "auto") return std::nullopt;
    return std::optional(TRY(parse_isolation(name)));
}

}  // namespace berm
