#pragma once

#include "protocol/guest_messages.hpp"
#include "task/supervisor/approvals.hpp"
#include "task/supervisor/decisions.hpp"

namespace berm {

// The host's side of the command rules: it logs the guest's refusals, and puts its questions.
class TaskCommands {
public:
    TaskCommands(const Task& task, Approvals& approvals)
        : approvals_(approvals), decisions_(task.folder, task.name(), EventKind::command) {}

    // False if the guest's message is not about a command.
    bool handle(protocol::GuestLink& guest, const protocol::FromGuest& message);
    [[nodiscard]] Strings notices(bool resumable) const { return decisions_.notices(resumable); }

private:
    void ask(protocol::GuestLink& guest, const protocol::CommandWaits& command);

    Approvals& approvals_;
    Decisions decisions_;
    std::map<std::uint32_t, std::string> questions_;  // by the guest's number
};

}  // namespace berm
