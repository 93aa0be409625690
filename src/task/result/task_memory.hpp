#pragma once

// The agent's memory of the project: a task gets a copy, and its changes reach the host only with a merge.

#include "agents/memory.hpp"
#include "agents/note_merge.hpp"
#include "task/store/project.hpp"

namespace berm {

// Gives a plan the host's notes, unless the task has its own from an earlier sandbox. Returns notices.
Result<Strings> give_memory(const TaskFolder& folder, const agents::Memory& memory, Plan& plan);

using agents::NoteChange;

struct MemoryChange {
    Path on_host;
    std::vector<NoteChange> notes;
    Strings refused;  // what the task left there that is no note
};

// What the task's ended sandboxes did to its memory, and no merge has taken yet.
MemoryChange memory_change_of(const TaskFolder& folder);

// The lines that a change adds and removes, as in a diff. They are the task's text.
Result<Strings> changed_lines_of(const Project& project, const NoteChange& change);

// Writes the task's changes into the host's memory, and tells the user. Where the host's note has changed too, the
// lines of both are kept. The caller holds the task and its turn at the checkout. False if there was no change.
Result<bool> merge_memory(const Project& project, const Task& task);

// Whether all that the task has of a conversation is its memory, so that its agent has nothing to continue.
bool has_only_memory(const TaskFolder& folder);

}  // namespace berm
