#pragma once

#include "boundary/sandbox/root.hpp"

namespace berm::vm {

// What root needs for apt and dpkg, without the credentials that the host's may have. Folders are made in `upper`.
Result<> add_package_manager(confine::Root& system, std::vector<PlannedFile>& files, const Path& upper);

std::string without_logins(std::string sources);

}  // namespace berm::vm
