#pragma once

// The questions that one sandbox puts to the user. Answers come only from the task's socket on the host, and the clock.

#include <list>
#include <set>

#include "task/store/task.hpp"
#include "task/supervisor/notifier.hpp"

namespace berm {

class Approvals {
public:
    // `refusal` completes "..., and", where the choice is no.
    using Outcome = std::function<void(protocol::Choice choice, const std::string& refusal)>;

    Approvals(Loop& loop, Task& task, const Asking& asking, std::function<void()> on_change)
        : loop_(loop), task_(task), asking_(asking), on_change_(std::move(on_change)), notifier_(asking, task.name()) {}

    // Returns the question's id, unless the outcome is known already and has been called.
    std::optional<std::string> ask(protocol::Question question, Outcome outcome);
    void withdraw(const std::string& id, std::string_view why = "it ended before an answer came",
                  Decision decision = Decision::deny);
    // Returns what to tell the user.
    Result<std::string> answer(const protocol::Reply& reply);
    void withdraw_all();
    [[nodiscard]] std::vector<protocol::Question> waiting() const;

private:
    struct Waiting {
        protocol::Question question;
        Outcome outcome;
        Loop::Watch deadline;
    };

    void settle(const std::function<bool(const protocol::Question&)>& which, protocol::Choice choice,
                const std::string& words);
    void log(const std::string& subject, std::string_view words, Decision decision);

    Loop& loop_;
    Task& task_;
    const Asking& asking_;
    std::function<void()> on_change_;
    Notifier notifier_;
    std::list<Waiting> waiting_;
    std::set<std::string> refused_;
    std::size_t logged_ = 0;
};

}  // namespace berm
