#pragma once

#include "git/history.hpp"

// A task sees the user's uncommitted work as one commit. That commit must never be taken for the task's own work, and
// its absence must never be taken for a deletion.
namespace berm {

constexpr const char* uncommitted_subject = "Uncommitted work when the task started";

// The parent of such a commit. Any other commit is its own committed part.
Result<ObjectId> committed_part_of(const Git& git, const ObjectId& start);
// Whether a commit's files have all the changes of `work`.
Result<bool> holds_work(const Repository& repository, const ObjectId& commit, const Work& work);
// What a result is compared with: its start, less the uncommitted work if the result was not built on that.
Result<ObjectId> base_of_result(const Repository& repository, const ObjectId& start, const ObjectId& tip);
// For work that the task began on another branch: where that forked from the start. Compared with that, the work adds
// to the user's commits and replaces none. Nothing if it has those commits, or copies of them.
Result<std::optional<ObjectId>> fork_of(const Git& git, const ObjectId& start, const ObjectId& tip);
// For work whose base is uncommitted work: its history as if that had never been there. Nothing if it builds on that.
Result<std::optional<ObjectId>> without_uncommitted(const Repository& repository, const Work& work);

}  // namespace berm
