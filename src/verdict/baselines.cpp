#include "verdict/baselines.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/process.hpp"

namespace berm {
namespace {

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

}  // namespace

Baselines::Baselines(const TaskContext& context, const Gates& gates) : layers_(context.project.store.layers()) {
    // Another berm may name tests differently.
    const auto program = status_of(real_path("/proc/self/exe").value_or("")).value_or(FileStatus{});
    Strings parts{gates.digest(), context.repository.top.str(), context.task.record.isolation,
                  environment_variable("PATH"), std::to_string(modified_in_nanoseconds(program))};
    const auto shaping = affecting(context.configuration.settings.written, SettingSpec::clean_room);
    for (const auto& [name, values] : shaping.values()) parts.push_back(name + digest_of(values));
    settings_ = digest_of(parts);
}

std::string Baselines::slot_of(const std::string& room_key) const {
    return "baseline_" + digest_of({settings_, room_key});
}

std::optional<SuiteRuns> Baselines::recall(const std::string& room_key) const {
    const auto kept = layers_.in_slot(slot_of(room_key));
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

Result<> Baselines::keep(const std::string& room_key, const SuiteRuns& runs) {
    // What a limit or a fault of berm's ended says nothing of the tree.
    if (!runs.best().has_ended_by_itself() || !runs.best().report.problem.empty()) return {};
    boost::json::array listed;
    for (const auto& run : runs.all()) listed.push_back(run_to_json(run));
    const auto began = runs.began().time_since_epoch().count();
    const auto lease = TRY(layers_.lease());
    return layers_.ensure(fmt::format("{}-{}", slot_of(room_key), began), [&](const Path& draft) {
        return write_file(draft / "runs", json_line(boost::json::object{{"began", began}, {"runs", listed}}));
    });
}

}  // namespace berm
