#pragma once

// The commits and names that a command line gives, which mean what they do on the laptop.

#include "laptop/call.hpp"
#include "laptop/git/mirrored.hpp"

namespace berm::laptop {

// Rewrites each revision that would mean another commit on the rig, such as HEAD~2 or stash@{0}. Returns the refs that
// bring their commits there.
Result<std::map<std::string, ObjectId>> name_commits_for_rig(Call& call, Mirrored& project);
// The rig knows only of its own tasks' branches.
Result<> refuse_taken_name(const Call& call, const Mirrored& project);

}  // namespace berm::laptop
