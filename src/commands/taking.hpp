#pragma once

// Reads the options of `merge`, on a laptop as on a rig.

#include "git/taker.hpp"
#include "settings/command.hpp"

namespace berm::cli {

Result<TakeWish> wish_to_merge(const Options& options);

}  // namespace berm::cli
