#pragma once

// The guest's settings for a plan, and the notices for shares that could not be mounted.

#include "boundary/sandbox/root.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::confine {

protocol::Configure guest_settings(const Plan& plan, const Root& root, bool has_notifications);
// An error where one of the missed shares was asked for by name.
Result<Strings> notices_of_missed(const std::vector<Share>& shares, const std::vector<Path>& missed_targets);

}  // namespace berm::confine
