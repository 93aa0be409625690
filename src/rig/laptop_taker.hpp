#pragma once

// Has the laptop take a task's work. The gate is on the rig, and the checkout that changes is the user's own.

#include "git/taker.hpp"
#include "task/store/project.hpp"

namespace berm::rig {

// Whether the project is a mirror. It is an error to take work into one without its laptop, which would undo that.
Result<bool> is_laptops(const Project& project);

std::unique_ptr<Taker> taker_on_laptop(std::string task);
// Returns the laptop's path.
Result<Path> open_on_laptop(const Repository& repository, const std::string& task, const ObjectId& tip,
                            bool is_snapshot);

}  // namespace berm::rig
