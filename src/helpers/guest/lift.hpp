#pragma once

#include "base/files.hpp"

namespace berm::guest {

// Replaces a folder of an overlay by an equal one that lies wholly in the upper layer, if it does not already.
// Everything that can run out (space, rights) is tried before any entry moves.
Result<> lift_folder(const Fd& parent, const std::string& name);

}  // namespace berm::guest
