#pragma once

#include "cli/command.hpp"
#include "task/project.hpp"
#include "task/task.hpp"
#include "workspace/history.hpp"

// What stands between a task's work and the user's own files.
namespace berm::cli {

// What the user asked for.
enum class Taking : std::uint8_t { as_commits, as_edits, onto_new_branch, as_worktree };

constexpr OptionSpec accept_option{"accept", Takes::value, "KIND",
                                   "Take it in spite of this kind of finding, as `berm review` names it"};

// The kinds that --accept names.
Result<Strings> accepted_kinds(const Arguments& arguments);
// Refuses while a serious finding stands that was neither accepted nor, on a terminal, said yes to. Returns the kinds
// that were.
Result<Strings> pass_findings(const Project& project, const Task& task, const Work& work, const Arguments& arguments,
                              Taking asked);
// Where the checkout has moved on, what would land is not what was verified, so it is verified now.
Result<> verify_landing(const Project& users, Task& task, const Work& work, const Strings& accepted, Taking asked);

}  // namespace berm::cli
