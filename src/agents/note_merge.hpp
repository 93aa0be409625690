#pragma once

// Writes a task's changes to the agent's notes into the user's own memory folder.

#include "base/files.hpp"

namespace berm::agents {

struct NoteChange {
    Path path;                          // within the memory folder
    std::optional<std::string> before;  // as the task got it, or as it was last merged
    std::optional<std::string> after;

    [[nodiscard]] std::string_view kind() const;
};

// Git runs on copies, so that no name of the task's is on its command line.
struct TextComparer {
    Path git_program;
    Path scratch;

    [[nodiscard]] Result<std::string> run(Strings arguments, const Strings& texts) const;
};

// Where the user's note has changed too, the lines of both are kept. False where the task removed such a note, which
// then stays.
Result<bool> merge_note(const TextComparer& comparer, const Path& folder, const NoteChange& change);

}  // namespace berm::agents
