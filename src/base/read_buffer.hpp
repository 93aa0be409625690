#pragma once

// A large buffer for one read.

#include <array>
#include <memory>

namespace berm {

// Not on the stack, where the guard against stack clashes would touch each page in every thread and child.
inline auto make_read_buffer() {
    return std::make_unique_for_overwrite<std::array<char, 65536>>();
}

}  // namespace berm
