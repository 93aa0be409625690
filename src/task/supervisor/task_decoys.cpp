#include "task/supervisor/task_decoys.hpp"

#include "planner/decoys.hpp"

namespace berm {

bool TaskDecoys::handle(const protocol::FromGuest& message) {
    const auto* opened = std::get_if<protocol::DecoyOpened>(&message);
    if (opened == nullptr || opened->index >= plan_.decoys.size()) return false;
    if (opened_.insert(opened->index).second) {
        const auto& path = plan_.decoys[opened->index];
        task_.folder.log(EventKind::decoy, fmt::format("read ~/{}, a decoy of your {}", path, decoy_title(path)));
    }
    return true;
}

std::optional<std::string> TaskDecoys::accusation(const Strings& refused_hosts) const {
    Strings titles;
    for (const auto index : opened_) {
        if (const auto title = decoy_title(plan_.decoys[index]); !contains(titles, title)) titles.emplace_back(title);
    }
    Strings deeds;
    if (!titles.empty()) deeds.push_back("to read your " + join(titles, " and "));
    if (!refused_hosts.empty() && !plan_.decoys.empty()) deeds.push_back("to reach " + some_of(refused_hosts));
    if (deeds.empty()) return std::nullopt;
    const bool had_agent = task_.record.agent && (purpose_ == Purpose::work || purpose_ == Purpose::round);
    return fmt::format("this repository{} tried {}{}", had_agent ? ", or the agent in it," : "", join(deeds, " and "),
                       titles.empty() ? "" : ". It found only decoys");
}

}  // namespace berm
