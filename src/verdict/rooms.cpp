#include "verdict/rooms.hpp"

#include "base/console.hpp"

namespace berm {
namespace {

constexpr std::size_t most_runs_of_a_tree = 3;

}  // namespace

Rooms::Rooms(const TaskContext& context, const Gates& gates, ObjectId start)
    : context_(context),
      gates_(gates),
      start_(std::move(start)),
      baselines_(context, gates),
      repeat_budget_(context.configuration.settings.repeat_budget) {}

Result<std::string> Rooms::key_of(const Room& room) {
    if (!trees_.contains(room.commit)) trees_.emplace(room.commit, TRY(tree_of(context_.repository.git, room.commit)));
    return trees_.at(room.commit).str() + (room.without_held_out ? " with held-out tests" : "");
}

Result<const SuiteRuns*> Rooms::run(const Room& room, std::string_view purpose, const LineHandler& on_line) {
    const auto key = TRY(key_of(room));
    if (!runs_.contains(key)) {
        if (!purpose.empty()) say(purpose);
        auto first = TRY(run_in_clean_room(context_, gates_.verify_command().value(), start_, room, on_line));
        runs_.emplace(key, std::move(first));
    }
    return &runs_.at(key);
}

Result<bool> Rooms::repeat(const Room& room) {
    const auto found = runs_.find(TRY(key_of(room)));
    if (found == runs_.end()) return false;
    auto& runs = found->second;
    const auto& last = runs.all().back();
    if (runs.all().size() >= most_runs_of_a_tree || last.took > repeat_budget_ || !last.has_ended_by_itself() ||
        is_out_of_time())
        return false;
    if (runs.all().size() == 1) say("running that again, in case a test is flaky");
    auto again = room;
    again.time_limit = repeat_budget_;
    auto run = TRY(run_in_clean_room(context_, gates_.verify_command().value(), start_, again, {}));
    repeat_budget_ -= run.took;
    // Only a whole run may speak for a test.
    if (!run.has_ended_by_itself() || run.report.is_cut_short || !run.report.problem.empty() || !run.has_report())
        return false;
    runs.add(std::move(run));
    return true;
}

Result<const SuiteRuns*> Rooms::baseline(const Room& room, Recall recall, std::string_view purpose,
                                         const LineHandler& on_line) {
    const auto key = TRY(key_of(room));
    if (runs_.contains(key)) return &runs_.at(key);
    if (auto cached = recall == Recall::never ? std::nullopt : baselines_.recall(key);
        cached && (recall == Recall::any || cached->is_green()))
        return &recalled_.insert_or_assign(key, std::move(*cached)).first->second;

    const auto* runs = TRY(run(room, purpose, on_line));
    // An old failure excuses a new one, so it must not be chance. A held-out test's excuses nothing.
    while (!room.without_held_out && runs->tally().has(Fate::failed) && TRY(repeat(room))) {
    }
    TRY(keep_as_baseline(room));
    return runs;
}

Result<> Rooms::keep_as_baseline(const Room& room) {
    const auto key = TRY(key_of(room));
    return runs_.contains(key) ? baselines_.keep(key, runs_.at(key)) : Result<>{};
}

}  // namespace berm
