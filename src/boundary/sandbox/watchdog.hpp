#pragma once

// Holds a sandbox to its disk limit, and to its memory limit where no control group does. It looks ten times a second.

#include "base/process.hpp"
#include "boundary/kernel/cgroup.hpp"
#include "boundary/sandbox/usage.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::confine {

struct LimitBreach {
    std::string message;
    bool ends_task = false;
};

struct Watched {
    Path box;  // the folder of /proc for the sandbox's process 1
    Path state;
    Limits limits;
    Bytes head_start;  // a copied workspace, which is not the task's own writing
    MemoryGroup group;
    bool has_own_kernel = false;  // so none of the processes that the host sees can be killed alone
};

class Watchdog {
public:
    Watchdog(Loop& loop, Watched watched, std::function<void(const LimitBreach&)> on_breach);
    void take_last_look();
    [[nodiscard]] protocol::ResourceUse resource_use() const;
    [[nodiscard]] Bytes exact_memory() const;

private:
    void report_memory_kills();
    void report_memory(std::string_view what, bool ends_task);
    void look();
    void check_memory();
    void check_disk();
    void start_survey();
    void finish_survey();

    Loop& loop_;
    Watched watched_;
    std::function<void(const LimitBreach&)> on_breach_;
    Loop::Watch timer_;
    std::uint64_t memory_kills_ = 0;

    // A survey is measure_storage, run in a child so that the task's streams keep moving.
    std::optional<Child> surveyor_;
    Fd survey_answer_;
    Loop::Watch survey_watch_;
    Clock::time_point survey_started_;
    Clock::time_point next_survey_;
    std::uint64_t free_at_survey_ = 0;
    StorageUse surveyed_;
};

}  // namespace berm::confine
