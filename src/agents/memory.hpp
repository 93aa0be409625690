#pragma once

// Where an agent keeps its notes on a project, and what of them a sandbox may have.

#include "base/files.hpp"

namespace berm::agents {

struct Memory {
    Path in_home;  // the folder inside
    Path on_host;
    std::optional<std::vector<PlannedFile>> lent;  // a laptop's notes. `on_host` is then only the name of their folder
};

// The notes in a memory folder, by their paths within it.
struct Notes {
    std::vector<PlannedFile> files;
    Strings others;  // all that is not a small Markdown file
};

// Follows no link beneath the folder, which a task may have shaped.
Notes notes_in(const Fd& folder);
Notes notes_at(const Path& folder);
// The user's notes, without what looks like a secret. It adds a notice on what is left out.
std::vector<PlannedFile> notes_to_give(const Path& folder, Strings& notices);

constexpr std::size_t most_notes = 500;
// Whether `notes_in` could have found this.
bool is_note(const Path& path, std::string_view text);

}  // namespace berm::agents
