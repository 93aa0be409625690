#pragma once

// The two words of `berm cp`: a path of the host, and TASK:PATH.

#include "settings/command.hpp"

namespace berm::cli {

constexpr const char* copy_operands = "SOURCE DESTINATION";

inline bool is_copy(const Command& command) {
    return command.operand != nullptr && command.operand == std::string_view(copy_operands);
}

// Names the task in `tasks`, and leaves the two words in `command`. The host's path becomes absolute, since berm may
// go on to the folder of another project.
Result<Arguments> with_copy_operands(Arguments arguments);

}  // namespace berm::cli
