#include "verdict/rooms.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/json.hpp"

namespace berm {
namespace {

constexpr std::size_t most_runs_of_a_tree = 3;

Json run_to_json(const SuiteRun& run) {
    boost::json::array tests;
    for (const auto& test : run.report.tests)
        tests.push_back(boost::json::array{to_json(test.suite), to_json(test.name), static_cast<int>(test.outcome)});
    return boost::json::object{{"status", run.status},
                               {"milliseconds", run.took.count()},
                               {"runners", to_json(run.report.runners)},
                               {"is_cut_short", run.report.is_cut_short},
                               {"tests", tests}};
}

SuiteRun run_of(const Json& value) {
    SuiteRun run{value.at("status").to_number<int>(), Duration(value.at("milliseconds").as_int64())};
    run.report = {.runners = strings_of(value.at("runners")), .is_cut_short = value.at("is_cut_short").as_bool()};
    for (const auto& test : value.at("tests").as_array()) {
        const auto outcome = std::min(test.at(2).to_number<unsigned>(), static_cast<unsigned>(TestOutcome::unloadable));
        run.report.tests.push_back({text_of(test.at(0)), text_of(test.at(1)), static_cast<TestOutcome>(outcome)});
    }
    return run;
}

// A digest of all that shapes a run, other than the tree.
std::string digest_of_shaping(const TaskContext& context, const Gates& gates) {
    // Another berm may name tests differently.
    const auto program = status_of(real_path("/proc/self/exe").value_or("")).value_or(FileStatus{});
    Strings parts{gates.digest(), context.repository.top.str(), context.task.record.isolation,
                  environment_variable("PATH"), std::to_string(modified_in_nanoseconds(program))};
    const auto shaping = affecting(context.configuration.settings.written, SettingSpec::clean_room);
    for (const auto& [name, values] : shaping.values()) parts.push_back(name + digest_of(values));
    return digest_of(parts);
}

}  // namespace

Rooms::Rooms(const TaskContext& context, const Gates& gates, ObjectId start)
    : context_(context),
      gates_(gates),
      start_(std::move(start)),
      layers_(context.project.store.layers()),
      shaping_(digest_of_shaping(context, gates)),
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
    if (auto cached = recall == Recall::never ? std::nullopt : recall_runs(key);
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
    return runs_.contains(key) ? keep_runs(key, runs_.at(key)) : Result<>{};
}

std::string Rooms::slot_of(const std::string& key) const {
    return "baseline_" + digest_of({shaping_, key});
}

std::optional<SuiteRuns> Rooms::recall_runs(const std::string& key) const {
    const auto kept = layers_.in_slot(slot_of(key));
    if (kept.empty() || !layers_.has(kept.front())) return std::nullopt;
    try {
        const auto value = parse_json(contents_of(layers_.path_of(kept.front()) / "runs")).value();
        const auto& listed = value.at("runs").as_array();
        SuiteRuns runs(run_of(listed.at(0)), Timestamp(Duration(value.at("began").as_int64())));
        for (std::size_t at = 1; at < listed.size(); ++at) runs.add(run_of(listed[at]));
        return runs;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

Result<> Rooms::keep_runs(const std::string& key, const SuiteRuns& runs) {
    // What a limit or a fault of berm's ended says nothing of the tree.
    if (!runs.best().has_ended_by_itself() || !runs.best().report.problem.empty()) return {};
    boost::json::array listed;
    for (const auto& run : runs.all()) listed.push_back(run_to_json(run));
    const auto began = runs.began().time_since_epoch().count();
    const auto lease = TRY(layers_.lease());
    return layers_.ensure(fmt::format("{}-{}", slot_of(key), began), [&](const Path& draft) {
        return write_file(draft / "runs", json_line(boost::json::object{{"began", began}, {"runs", listed}}));
    });
}

}  // namespace berm
