#pragma once

// Notes that let a later berm clean up the containers and pods which outlive this one. A note is a file that says what
// is about to be made, and stays locked while a process looks after that container or pod.

#include "base/files.hpp"

namespace berm {

// Returns the lock. The file gets its name only once it is whole and locked.
Result<Fd> write_locked_note(const Path& file, std::string_view text, Durability durability);

std::vector<Path> notes_in(const Path& folder);

// `how` is as for flock. Returns no descriptor if the note is locked, or has been withdrawn.
Fd take_over_note(const Path& file, int how);

}  // namespace berm
