#pragma once

// Keeps the machine from sleeping while a loop runs.

#include "base/process.hpp"
#include "settings/task_name.hpp"

namespace berm {

// It holds systemd-inhibit while it lives, and lets go however this process ends.
struct WakeLock {
    Child inhibitor;
    Fd lifeline;
};

// `search_path` must hold no folder of the project.
Result<WakeLock> take_wake_lock(const TaskName& name, const std::string& search_path);

}  // namespace berm
