#pragma once

#include <map>
#include <set>

#include "protocol/messages.hpp"
#include "task/task.hpp"

namespace berm {

// Logs the network's decisions, and gathers the refusals for the summary. However much a task asks, both stay small: a
// decision is logged once until the rules change, and allowances cannot crowd out refusals.
class Decisions {
public:
    Decisions(const TaskFolder& folder, const TaskName& name) : folder_(folder), name_(name) {}

    void note(const protocol::Decided& decided);
    void note_change(const std::string& subject, Decision decision);
    void add_notice(const std::string& notice);

    [[nodiscard]] Strings notices(bool resumable) const;

private:
    const TaskFolder& folder_;
    const TaskName& name_;
    std::set<std::string> logged_;
    std::map<bool, std::size_t> counts_;
    std::vector<protocol::Decided> refusals_;
    bool more_refusals_ = false;
    Strings notices_;
};

}  // namespace berm
