#include "rules/isolation.hpp"

#include <array>

#include "base/text.hpp"

namespace berm {
namespace {

constexpr std::array isolation_names{"docker", "kubernetes", "native", "podman", "gvisor", "microvm", "vm"};

}  // namespace

Result<Isolation> parse_isolation(std::string_view name) {
    const auto* found = std::ranges::find(isolation_names, lower_case(name));
    if (found != isolation_names.end()) return static_cast<Isolation>(found - isolation_names.begin());
    return fail("this berm has no isolation tier '{}'. It has {}", name,
                join({isolation_names.begin(), isolation_names.end()}, ", "));
}

std::string_view name_of(Isolation isolation) {
    return isolation_names.at(static_cast<std::size_t>(isolation));
}

}  // namespace berm
