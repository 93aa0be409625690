#pragma once

// Shows a task the files and folders that --copy names, and refuses those that would show too much.

#include "boundary/plan.hpp"

namespace berm {

// A path that an option names, with its links resolved up to the last name, which may itself be one.
Result<Path> place_of(const Path& path, std::string_view option);

// Paths inside the project are left to the workspace.
Result<> add_copies(Plan& plan, const Host& host, const Strings& paths);

}  // namespace berm
