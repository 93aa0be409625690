// `sync`: bringing the user's later commits and edits into a running task.

#include "task/result/sync.hpp"
#include "base/console.hpp"
#include "cli/tasks/guest_call.hpp"
#include "cli/tasks/selection.hpp"
#include "task/result/added.hpp"

namespace berm::cli {
namespace {

Result<> feed(GuestCall& call, std::string_view pack) {
    constexpr std::size_t piece = 65536;
    for (std::size_t at = 0; at < pack.size(); at += piece) TRY(call.write(std::string(pack.substr(at, piece))));
    return call.finish();
}

struct Delivery {
    const Project& project;
    Task& task;
    std::optional<SyncPlan> plan;
};

Result<> deliver(const Task& main, Delivery& delivery) {
    // An agent that is at work may change a file between the snapshot and the patch.
    constexpr int most_tries = 3;
    auto& [project, task, plan] = delivery;
    for (int tries = 1; plan; ++tries) {
        const auto supervisor = TRY(reach_supervisor(main));
        if (!supervisor) return not_running(main);
        GuestCall call(*supervisor, main, plan->command);
        const auto ran = feed(call, plan->pack);
        if (ran) break;
        if (call.status() != sync_came_too_late || tries == most_tries)
            return refuse("{} could not take your changes: {}", task.name(), ran.error().message);
        plan = TRY(plan_sync(project, task));
    }
    if (!plan) return {};
    TRY(note_sync(project, task, *plan));
    const auto line = fmt::format(
        "brought {}changes to {} into {}{}", plan->commits == 0 ? "" : count_of(plan->commits, "commit") + " and ",
        count_of(plan->files, "file"), task.name(), is_part(task) ? fmt::format(", in {}", task.record.checkout) : "");
    task.folder.log(EventKind::task, line);
    say(line);
    return {};
}

Result<int> sync(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto& name = task.name();
    if (task.record.loop || task.record.throwaway)
        return refuse("{0} {1}, and keeps the start that it has. `berm cp` hands it a file", name,
                      task.record.loop ? "is a loop" : "was started with --rm");
    // Two at once would each work from a record that the other is about to change.
    const auto turn = TRY(project.store.take_turn_at_checkout());
    const bool is_running = TRY(reach_supervisor(task)) != nullptr;
    TRY(task.reload());
    if (!is_running || !task.record.unexported)
        return refuse("{0} is not running. `berm resume {0} --onto HEAD` goes on with it from your last commit", name);
    task.is_beside = true;
    auto added = TRY(added_parts(task));
    std::vector<Delivery> deliveries;
    deliveries.push_back({project, task});
    for (auto& part : added) deliveries.push_back({part.project, part.task});
    for (auto& delivery : deliveries) {
        auto plan = plan_sync(delivery.project, delivery.task);
        if (!plan && plan.error().code == answer_is_no) return refuse("nothing was changed: {}", plan.error().message);
        delivery.plan = TRY(std::move(plan));
    }
    if (std::ranges::none_of(deliveries, [](const Delivery& one) { return one.plan.has_value(); }))
        say(fmt::format("{} already has all that your checkout has", name));
    for (auto& delivery : deliveries) TRY(deliver(task, delivery));
    return 0;
}

}  // namespace

Handlers sync_handlers() {
    return {{"sync", sync}};
}

}  // namespace berm::cli
