#pragma once

// The repositories that --with added to a task. Each has a task of the same name, which shares the main task's log and
// locks, and holds that repository's branch, verdicts and kept files.

#include "task/store/project.hpp"

namespace berm {

struct Part {
    Project project;
    Task task;
};

// Whoever holds the main task holds these too.
Result<Part> open_part(const Task& main, const Path& checkout);
Result<std::vector<Part>> added_parts(const Task& main);

struct PartWork {
    Project project;
    Task task;
    Work work;
};
// Also notes each result in the main task's record, since its verdicts hold only beside those.
Result<std::vector<PartWork>> added_work_of(Task& main);
bool has_work(const std::vector<PartWork>& added);
// For each that changed, a line such as "in PATH: 2 files changed, +10 -3".
Result<Strings> describe_added(const std::vector<PartWork>& added);

// False once its main task is gone, so that it can be merged or removed by itself.
bool is_part(const Task& task);
// A repository that is gone is passed over.
Result<> remove_added(const Task& main);

}  // namespace berm
