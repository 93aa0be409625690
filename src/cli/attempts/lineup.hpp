#pragma once

// Works out what each attempt of a loop runs and how many fit in memory, and puts the attempts on record.

#include "settings/command.hpp"
#include "task/store/project.hpp"

namespace berm::cli {

// For each attempt, the words of the loop with its --attempt-with in them. Only one for a loop without attempts.
using Lineup = std::vector<Arguments>;
Result<Lineup> line_up(const Project& project, const Arguments& typed);

// Makes each attempt's task, with the start and the steps of the main task. After a failure, no task is left.
// `prompt` is the first step's.
Result<> make_attempts(const Project& project, const Task& main, const Lineup& lineup, const std::string& prompt);

// How many attempts with these settings may run side by side.
Result<std::size_t> attempts_at_once(const Project& project, const Settings& settings);

// What `resume` was given.
struct Resumption {
    Options options;
    std::optional<std::string> prompt;
    Strings accepted;
    bool is_fresh = false;
    bool is_for_result = false;  // a command or --onto, which are about the chosen attempt's work
};
// True if it is a main task's attempts that go on. The task is then held, and each attempt has the new options.
Result<bool> resume_attempts(const Project& project, Task& main, const Resumption& wanted);

}  // namespace berm::cli
