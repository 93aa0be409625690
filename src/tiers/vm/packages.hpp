#pragma once

// Lets root use apt and dpkg in a machine, without the credentials that the host's may have.

#include "boundary/sandbox/root.hpp"

namespace berm::vm {

// Adds to `system` and `files`, and makes folders in `upper`.
Result<> add_package_manager(confine::Root& system, std::vector<PlannedFile>& files, const Path& upper);

std::string without_logins(std::string sources);

}  // namespace berm::vm
