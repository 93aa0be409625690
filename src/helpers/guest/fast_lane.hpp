#pragma once

#include <linux/seccomp.h>

#include "base/fd.hpp"
#include "protocol/command_rules.hpp"

namespace berm::guest {

// Starts a thread that does nothing but wait on a listener, which spares each exec of a build a turn of the guest's
// loop. It answers what needs no state: renames, and commands that are plainly allowed. Other requests come out of the
// returned socket. The thread lasts as long as the guest.
Result<Fd> open_fast_lane(const Fd& listener, const CommandRules& rules);

}  // namespace berm::guest
