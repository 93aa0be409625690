#pragma once

#include "git/checkout.hpp"

namespace berm {

enum class Wanted : std::uint8_t {
    everything,
    names,  // what is ignored, untracked or a repository; the rest is left empty
};

// As inspect_checkout, but git's last answer serves again while nothing that it rested on has changed its inode, size
// or times. That is git's own test of a file, and spares a start its slowest step. The answers are kept in `folder`.
Result<Checkout> recall_checkout(const Repository& repository, Wanted wanted, const Path& folder);

}  // namespace berm
