#pragma once

// Tells the user that a task needs them or has ended: on this machine, and on the laptop that started the task.

#include "base/loop.hpp"
#include "boundary/plan.hpp"
#include "protocol/terminal_messages.hpp"
#include "remote/news.hpp"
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
    Notifier(const Asking& asking, TaskName task)
        : notifications_(asking.notify, asking.search_path), task_(std::move(task)) {}

    void tell_question(const protocol::Question& question);
    void tell_idle();
    // Says nothing to a user who is looking.
    void tell_end(const std::string& how, Presence presence);

private:
    void tell(const protocol::News& news);

    remote::Notifications notifications_;
    TaskName task_;
};

}  // namespace berm
