#pragma once

#include "helpers/guest/collect/clean_git.hpp"

namespace berm::guest {

// Where the collector has a path that the task could write.
std::optional<Path> place_in_collector(const protocol::OpenRepository& given, const Path& in_task);

// Gives `git` those of the task's own settings that decide what `git add` takes, and that name no program: its global
// ignore file, and how it treats line ends and modes.
Result<> adopt_task_settings(const protocol::OpenRepository& given, const CleanGit& git);

}  // namespace berm::guest
