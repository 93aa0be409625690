#pragma once

#include "helpers/guest/notifications.hpp"

namespace berm::guest {

// An unprivileged overlay refuses to rename a folder that has anything in a lower layer. So a rename waits here while
// such a folder is lifted, in place, into the throwaway layer.
void answer_rename(const Fd& listener, const seccomp_notif& request);

}  // namespace berm::guest
