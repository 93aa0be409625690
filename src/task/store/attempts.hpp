#pragma once

// What is stored of a loop with several attempts. Each attempt is an ordinary loop, the task NAME.1, NAME.2 and so on.
// The main task, NAME, runs no round for them. It gets a copy of the chosen attempt's result.

#include "task/store/attempt_row.hpp"
#include "task/store/store.hpp"

namespace berm {

// In the main task's folder.
struct Attempts {
    std::size_t count = 0;
    std::optional<std::size_t> chosen;  // nothing before the first choice, and while one is being copied
    bool is_users_choice = false;
    std::string given_tip;  // what the last choice put on the main task's branch
};
// Nothing for any task but a main one.
Result<std::optional<Attempts>> read_attempts(const Path& task_folder);
Result<> save_attempts(const TaskFolder& main, const Attempts& attempts);

// In an attempt's folder.
struct Membership {
    std::string main;
    std::size_t number = 0;
    // The attempt's commit and its number of sandboxes when the main task last ran it.
    std::string left_at;
    int sandboxes = 0;
};
// Nothing for a task that is no attempt, or whose main task is gone.
Result<std::optional<Membership>> read_membership(const Path& task_folder);
Result<> save_membership(const TaskFolder& attempt, const Membership& membership);

Result<TaskName> name_of_attempt(const TaskName& main, std::size_t number);
// The folder of an attempt's main task. Any other task is its own main task.
Result<Path> main_task_folder(const Path& task_folder);
// BERM_ATTEMPT. A main task has its chosen attempt's number, and any other task that is no attempt has 1.
Result<std::size_t> attempt_number(const Path& task_folder);
// Whether an attempt that has had no round yet waits for its main task to start it.
bool is_queued(const Store& store, const TaskRecord& record);
// The names of the tasks that are no attempt of another. A task whose files are damaged is among them.
Strings main_task_names(const Store& store);
// A sentence for `show`. Nothing for a task that neither has attempts nor is one.
Result<std::optional<std::string>> describe_attempts(const Task& task);

struct Attempt {
    Task task;
    Membership membership;
};
// The attempts that have not been removed, by number. None for any task but a main one.
Result<std::vector<Attempt>> attempts_of(const Task& main);
// The attempts whose work a main task may hold: the chosen one, or else all.
Result<std::vector<Attempt>> attempts_behind(const Task& main);

struct Ranking {
    std::vector<AttemptRow> rows;  // the best first
    // A digest of the commits and gates on which the attempts ran each other's tests. Empty where that is still to do.
    std::string cross_tested;
};
// As it was when the attempts last ended, or were last compared. It has no rows before that, and for any other task.
Result<Ranking> stored_ranking(const Path& task_folder);
Result<> save_ranking(const TaskFolder& main, const Ranking& ranking);
std::string comparison_as_json(const TaskName& main, const Attempts& attempts, const Ranking& ranking);

}  // namespace berm
