#pragma once

// How the two ends of a call find that they are of one release, before either reads a frame.

#include "protocol/rig_messages.hpp"

namespace berm::remote {

// The laptop runs `berm serve VERSION`. The rig prints a line with the greeting and its own version, and goes on only
// if the two are equal. A login shell may have printed anything before that.
constexpr std::string_view serve_word = "serve";
constexpr std::string_view greeting = "\nberm serves ";

inline std::string own_version() {
    return fmt::format("{}/{}", BERM_VERSION, protocol::rig_protocol);
}

}  // namespace berm::remote
