#pragma once

// Stands in for sudo in an image. The command only seems to be root, and gains no right at all.

#include "base/text.hpp"

namespace berm::guest {

// Takes sudo's own arguments.
int run_as_sudo(const Strings& arguments);

}  // namespace berm::guest
