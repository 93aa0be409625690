#pragma once

// What stands between a task's work and the user's own files.

#include "task/result/added.hpp"

namespace berm {

// How the user asked to take the work.
enum class Taking : std::uint8_t { as_commits, as_edits, onto_new_branch, as_worktree };

struct Consent {
    Strings accepted;       // the kinds of finding that --accept names
    bool squashes = false;  // so the user's own commits are not rewritten
    std::function<bool(const std::string& question)> confirm;
};

// To accept work with no verdict is to accept it with any, so `unverified` brings the other kinds of a verdict.
Strings with_implied_kinds(Strings accepted);

// Refuses while a serious finding stands that was neither accepted nor, on a terminal, said yes to. Returns the kinds
// that were.
Result<Strings> pass_findings(const Project& project, const Task& task, const Work& work, const Consent& consent,
                              Taking asked, const std::vector<PartWork>& added = {});
// Where the checkout has moved on, what would land is not what was verified, so it is verified now. `onto` is the
// tip of a branch that gets the work in the checkout's place.
Result<> verify_landing(const Project& users, Task& task, const Work& work, const Strings& accepted, Taking asked,
                        const std::optional<ObjectId>& onto = {});

}  // namespace berm
