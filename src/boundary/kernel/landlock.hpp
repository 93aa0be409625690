#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::confine {

// The version of Landlock that berm can use here, or 0.
std::uint32_t landlock_abi();

// A world-readable file that a tier puts outside every allowed path, so that the restriction can be read back.
constexpr const char* landlock_canary = "/.berm/canary";

// Limits this process and its children to the given trees.  Where the kernel can,
// sockets and processes outside the sandbox become unreachable too.
struct AllowedPaths {
    Strings readable;
    Strings writable;
    const char* canary = landlock_canary;
    bool lists_all_folders = true;
    bool outer_sockets = false;  // a relaxation: name services are reached through them
};
Result<> restrict_paths(const AllowedPaths& allowed);

}  // namespace berm::confine
