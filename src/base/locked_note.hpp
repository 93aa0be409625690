#pragma once

#include "base/files.hpp"

// Containers and pods outlive berm. So a file says what is about to be made, and is locked while a process looks after
// that.
namespace berm {

// Returns the lock. The file gets its name only once it is whole and locked.
Result<Fd> write_locked_note(const Path& file, std::string_view text, Durability durability);

std::vector<Path> notes_in(const Path& folder);

// `how` is as for flock. Invalid if the note is locked, or has been withdrawn.
Fd take_over_note(const Path& file, int how);

}  // namespace berm
