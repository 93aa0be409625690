#pragma once

#include <array>
#include <memory>

namespace berm {

// Not on the stack, where the guard against stack clashes would touch each page of it in every thread and child.
inline auto make_read_buffer() {
    return std::make_unique_for_overwrite<std::array<char, 65536>>();
}

}  // namespace berm
