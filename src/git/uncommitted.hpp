#pragma once

// A task sees the user's uncommitted work as one commit. These functions see to it that this commit is never taken for
// the task's own work, nor its absence for a deletion.

#include "git/history.hpp"

namespace berm {

constexpr const char* uncommitted_subject = "Uncommitted work when the task started";
// The first commit of a history that a laptop has made up for a rig. Its later ones may hold, under another name, what
// has been hidden since.
constexpr const char* made_up_subject = "The start of a history that berm made up, without hidden files";

// The parent of `start`, if `start` is a commit of uncommitted work. Otherwise `start` itself.
Result<ObjectId> committed_part_of(const Git& git, const ObjectId& start);
// Whether a commit's files have all the changes of `work`.
Result<bool> holds_work(const Repository& repository, const ObjectId& commit, const Work& work);
// What a result is compared with: its start, less the uncommitted work if the result was not built on that.
Result<ObjectId> base_of_result(const Repository& repository, const ObjectId& start, const ObjectId& tip);
// Where a result that the task began on another branch forked from the start. Compared with the fork, the result
// replaces none of the user's commits. Nothing if the result has those commits, or copies of them.
Result<std::optional<ObjectId>> fork_of(const Git& git, const ObjectId& start, const ObjectId& tip);
// The work's history as if the uncommitted work at its base had never been there. Nothing if the work depends on it.
Result<std::optional<ObjectId>> without_uncommitted(const Repository& repository, const Work& work);

}  // namespace berm
