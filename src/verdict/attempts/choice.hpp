#pragma once

// Gives a main task the result of one of its attempts. The attempt keeps its own, so a choice loses nothing.

#include "task/store/attempts.hpp"
#include "task/store/project.hpp"

namespace berm {

// Why a main task is more than a copy of an attempt by now, so that no choice may replace its result.
Result<std::optional<std::string>> own_work_of(const Project& project, const Task& main);

enum class Chooser : std::uint8_t { ranking, user };
// Copies the attempt's branch, refs, record and conversation. The caller holds the main task.
Result<> choose_attempt(const Project& project, Task& main, std::size_t number, Chooser chooser);
// Takes the best attempt, or the user's choice as it is now. A main task with work of its own is left as it is.
Result<> renew_choice(const Project& project, Task& main, const Ranking& ranking);

// Says which attempt the main task has, and what the ranking lacks.
Strings describe_choice(const TaskName& main, const Attempts& attempts, const Ranking& ranking);

}  // namespace berm
