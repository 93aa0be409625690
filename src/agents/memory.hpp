#pragma once

// Where an agent keeps its notes on a project, and what of them a sandbox may have.

#include "base/files.hpp"

namespace berm::agents {

struct Memory {
    Path in_home;  // the folder inside
    Path on_host;
};

// The notes in a memory folder, by their paths within it.
struct Notes {
    std::vector<PlannedFile> files;
    Strings others;  // all that is not a small Markdown file
};

// Follows no link beneath the folder, which a task may have shaped.
Notes notes_in(const Fd& folder);

}  // namespace berm::agents
