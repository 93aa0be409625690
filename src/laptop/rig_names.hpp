#pragma once

// One rig may have several names, such as one at home and one over a VPN. It has one mirror of a project, so the laptop
// must have one note of it, or a file that was hidden under one name would go under the other.

#include "base/host.hpp"

namespace berm::laptop {

// Whether a call has reached a rig by this name before.
bool is_known_name(const Host& host, const std::string& rig);
// The name by which the laptop first reached that rig, in lower case.
std::string first_name_of(const Host& host, const std::string& rig);
// `identity` is what the rig calls itself.
Result<> note_name(const Host& host, const std::string& rig, const std::string& identity);

}  // namespace berm::laptop
