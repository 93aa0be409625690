#pragma once

// Remembers the answer of `git status`, which is the slowest step of a start.

#include "git/checkout.hpp"

namespace berm {

enum class Wanted : std::uint8_t {
    everything,
    names,  // what is ignored, untracked or a repository; the rest is left empty
};

// Like inspect_checkout, but reuses git's last answer while no file that it depends on has changed its inode, size or
// times. That is git's own test of a file. The answers are kept in `folder`.
Result<Checkout> recall_checkout(const Repository& repository, Wanted wanted, const Path& folder);

}  // namespace berm
