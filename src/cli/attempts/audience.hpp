#pragma once

// Answers on a main task's control socket while its attempts run, so that `attach` and `stop` work as for any task.

#include <list>

#include "protocol/terminal_messages.hpp"
#include "task/store/task.hpp"

namespace berm::cli {

class Audience {
public:
    Audience(const Task& main, std::function<void()> on_stop) : main_(main), on_stop_(std::move(on_stop)) {}

    Result<> listen(Loop& loop);
    // Says a line of progress here, to those who are attached, and in the log.
    void tell(const std::string& line);
    // Takes the socket away, and sends the last word to all who wait.
    void dismiss(const protocol::Finished& last_word);
    // For a forked child, which must keep no connection open.
    void close();

private:
    struct Visitor {
        protocol::SupervisorLink::Peer link;
        bool is_attached = false;
    };
    Result<> answer(Visitor& visitor, const protocol::ToSupervisor& message);

    const Task& main_;
    std::function<void()> on_stop_;
    Fd listener_;
    Loop::Watch arrivals_;
    std::list<Visitor> visitors_;
};

}  // namespace berm::cli
