#include "cli/json_output.hpp"

#include "base/json.hpp"
#include "cli/tasks/live_status.hpp"
#include "cli/usage_json.hpp"
#include "verdict/loop/report.hpp"

namespace berm {
namespace {

using boost::json::array;
using boost::json::object;

// Adds what only a running task has.
object with_activity(object fields, TaskState state, const std::optional<protocol::Status>& status) {
    const auto activity = status ? status->activity : protocol::Activity{};
    array ports;
    for (const auto& port : activity.ports) {
        ports.push_back(object{{"port", static_cast<unsigned>(port.inner)},
                               {"published", port.is_published ? Json(static_cast<unsigned>(port.outer)) : Json()}});
    }
    array missed;
    for (const auto port : activity.missed_host_ports) missed.emplace_back(static_cast<unsigned>(port));
    fields["activity"] = state == TaskState::running ? to_json(cli::activity_of(state, status)) : Json();
    fields["ports"] = ports;
    fields["missed_host_ports"] = missed;
    return fields;
}

object fields_of(const TaskView& task) {
    const auto& record = task.record;
    Json loop;
    if (record.loop)
        loop = object{{"steps", record.loop->steps.size()},
                      {"steps_done", record.loop->steps_done},
                      {"rounds", record.loop->rounds}};
    const auto stop_reason = record.loop ? why_loop_stopped(*record.loop, task.state) : "";
    const object fields{{"name", record.name.str()},
                        {"state", name_of(task.state)},
                        {"branch", task.tip ? to_json(record.name.branch()) : Json()},
                        {"isolation", record.isolation},
                        {"exit_code", or_null(record.exit_code)},
                        {"verdict", name_of(task.verdict)},
                        {"loop", loop},
                        {"stop_reason", stop_reason.empty() ? Json() : to_json(stop_reason)},
                        {"usage", usage_to_json(task.ledger.usage)},
                        {"ending", record.ending == Ending::none ? Json() : to_json(name_of(record.ending))},
                        {"merged", task.is_merged()},
                        {"created", rfc3339(record.created)},
                        {"command", to_json(record.command)},
                        {"agent", record.agent ? to_json(record.agent->name) : Json()},
                        {"network_paths", to_json(record.network_paths)},
                        {"disk", record.kept.size.count},
                        {"start", record.start.str()},
                        {"tip", or_null(task.tip)}};
    return with_activity(fields, task.state, task.status);
}

array fields_of(const std::vector<PlanRow>& rows) {
    array items;
    for (const auto& row : rows)
        items.push_back(object{{"key", row.key},
                               {"value", to_json(row.value)},
                               {"source", to_json(row.source)},
                               {"applied", row.applied}});
    return items;
}

array questions_of(const LiveTask& task) {
    array items;
    for (const auto& question : task.questions()) {
        items.push_back(object{{"id", question.id},
                               {"task", task.record.name.str()},
                               {"subject", to_json(question.subject)},
                               {"why", to_json(question.why)},
                               {"scope", to_json(question.scope)},
                               {"project", to_json(task.record.checkout.str())}});
    }
    return items;
}

array fields_of(const std::vector<FileStat>& files) {
    array items;
    for (const auto& file : files) {
        items.push_back(object{
            {"path", to_json(file.path.str())}, {"added", or_null(file.added)}, {"removed", or_null(file.removed)}});
    }
    return items;
}

}  // namespace

std::string tasks_as_json(const std::vector<TaskView>& tasks) {
    array items;
    for (const auto& task : tasks) items.push_back(fields_of(task));
    return json_line(items);
}

std::string task_as_json(const TaskView& task, const std::vector<FileStat>& files) {
    auto fields = fields_of(task);
    object features;
    for (const auto& [name, value] : task.record.features) features[name] = to_json(value);
    fields["features"] = features;
    fields["notices"] = to_json(task.record.notices);
    fields["files"] = fields_of(files);
    return json_line(fields);
}

std::string diff_as_json(const std::vector<FileStat>& files, const std::optional<std::string>& patch) {
    object fields{{"files", fields_of(files)}};
    if (patch) fields["patch"] = to_json(*patch);
    return json_line(fields);
}

std::string questions_as_json(const std::vector<LiveTask>& tasks) {
    array items;
    for (const auto& task : tasks) {
        for (const auto& question : questions_of(task)) items.push_back(question);
    }
    return json_line(items);
}

std::string live_tasks_as_json(const std::vector<LiveTask>& tasks) {
    array items;
    for (const auto& task : tasks) {
        Json use;
        if (task.status) {
            const auto& now = task.status->use;
            use = object{{"cpu_ms", now.cpu_milliseconds},
                         {"memory", now.memory},
                         {"disk", now.disk},
                         {"processes", now.processes}};
        }
        const object fields{{"name", task.record.name.str()},
                            {"project", to_json(task.record.checkout.str())},
                            {"state", name_of(task.state)},
                            {"use", use},
                            {"usage", usage_to_json(task.ledger.usage)},
                            {"last_decision", task.last_decision.empty() ? Json() : to_json(task.last_decision)},
                            {"approvals", questions_of(task)}};
        items.push_back(with_activity(fields, task.state, task.status));
    }
    return json_line(items);
}

std::string explanation_as_json(const std::vector<PlanRow>& plan, const std::vector<Reasoning>& answers) {
    array items;
    for (const auto& one : answers)
        items.push_back(object{{"subject", to_json(one.subject)},
                               {"answer", one.answer},
                               {"why", to_json(one.why)},
                               {"source", to_json(one.source)}});
    return json_line(object{{"plan", fields_of(plan)}, {"answers", items}});
}

std::string trust_as_json(bool trusted, const std::vector<PlanRow>& opened) {
    return json_line(object{{"trusted", trusted}, {"opens", fields_of(opened)}});
}

std::string collection_as_json(const Strings& removed, const Strings& kept, std::size_t layers_removed) {
    return json_line(
        object{{"removed", to_json(removed)}, {"kept", to_json(kept)}, {"layers_removed", layers_removed}});
}

}  // namespace berm
