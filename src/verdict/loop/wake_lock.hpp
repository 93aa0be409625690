#pragma once

#include "base/process.hpp"
#include "settings/task_name.hpp"

namespace berm {

// Keeps the machine from sleeping while it lives, through systemd-inhibit, and lets go however this process ends.
class WakeLock {
public:
    // `search_path` must hold no folder of the project.
    static Result<WakeLock> take(const TaskName& name, const std::string& search_path);

private:
    WakeLock(Child inhibitor, Fd lifeline) : inhibitor_(std::move(inhibitor)), lifeline_(std::move(lifeline)) {}

    Child inhibitor_;
    Fd lifeline_;
};

}  // namespace berm
