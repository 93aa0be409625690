#pragma once

// Runs the user's `notify` command, or the desktop's notifier, when a task needs the user or has ended.

#include "base/loop.hpp"
#include "boundary/plan.hpp"
#include "protocol/terminal_messages.hpp"
#include "settings/task_name.hpp"

namespace berm {

// What is known of where the user is.
struct Presence {
    bool is_attached = false;
    Clock::duration left_alone{};  // how long the task worked after its start, or after the user's last key

    // Somebody who waits only a moment for a command in the foreground is still looking at it.
    [[nodiscard]] bool may_be_away() const { return !is_attached || left_alone >= std::chrono::seconds(20); }
};

class Notifier {
public:
    Notifier(Asking asking, TaskName task) : asking_(std::move(asking)), task_(std::move(task)) {}

    void tell_question(const protocol::Question& question);
    void tell_idle();
    // Says nothing to a user who is looking.
    void tell_end(const std::string& how, Presence presence);

private:
    struct News {
        std::string_view event;
        std::string title;
        std::string subject;
        std::string approval;
    };
    void tell(const News& news);

    Asking asking_;
    TaskName task_;
    std::vector<Clock::time_point> told_;  // in the last minute
};

}  // namespace berm
