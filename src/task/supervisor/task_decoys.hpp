#pragma once

#include "task/supervisor/supervisor.hpp"

namespace berm {

// The host's side of the decoys: it logs each that is opened, and says so in the summary.
class TaskDecoys {
public:
    TaskDecoys(const Task& task, const Plan& plan, Purpose purpose) : task_(task), plan_(plan), purpose_(purpose) {}

    // False if the guest's message is not about a decoy.
    bool handle(const protocol::FromGuest& message);
    [[nodiscard]] bool was_any_opened() const { return !opened_.empty(); }
    [[nodiscard]] std::optional<std::string> accusation(const Strings& refused_hosts) const;

private:
    const Task& task_;
    const Plan& plan_;
    Purpose purpose_;
    std::set<std::uint32_t> opened_;
};

}  // namespace berm
