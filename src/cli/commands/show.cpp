// `ls` and `show`: the state of this repository's tasks, in a line each or in full.

#include "base/console.hpp"
#include "cli/tasks/live_status.hpp"
#include "cli/tasks/selection.hpp"
#include "images/tools.hpp"
#include "task/result/outcome.hpp"
#include "task/result/summary.hpp"
#include "task/services/folder.hpp"
#include "task/store/attempts.hpp"
#include "task/store/outside_projects.hpp"
#include "task/store/spending.hpp"
#include "verdict/loop/report.hpp"

namespace berm::cli {
namespace {

std::string result_of(const TaskView& task) {
    const auto& loop = task.record.loop;
    if (loop && loop->steps.size() > 1 && !loop->is_finished())
        return fmt::format("{} of {}", loop->steps_done, loop->steps.size());
    if (task.record.unexported) return "-";
    if (task.is_merged()) return "merged";
    if (task.tip && task.attempt) return "in part";
    if (task.verdict != Verdict::unverified && (task.tip || task.attempt)) return std::string(name_of(task.verdict));
    return task.tip || task.attempt ? "to review" : "no change";
}

// A loop's record has the status of its last round, which says nothing of the loop.
std::string exit_of(const TaskView& task) {
    const auto& record = task.record;
    if (record.loop && task.state == TaskState::finished) return record.loop->is_finished() ? "0" : "1";
    return record.exit_code && !record.loop ? std::to_string(*record.exit_code) : "-";
}

std::string brief_size(Bytes size) {
    if (size.count == 0) return "-";
    auto number = (size.count + 1023) / 1024;
    std::string_view units = "KMGT";
    for (; number >= 10'000 && units.size() > 1; units.remove_prefix(1)) number = (number + 1023) / 1024;
    return fmt::format("{}{}", number, units.front());
}

std::string brief_command(const Strings& command) {
    constexpr std::size_t longest = 48;
    auto text = inert(shell_words(command));
    if (text.size() <= longest) return text;
    auto end = longest - 3;
    while (utf8_length(std::string_view(text).substr(end)) == 0) --end;
    return text.substr(0, end) + "...";
}

void add_status(const Project& project, TaskView& task) {
    const auto ledger = ledger_in(project.store.path_of(task.record.name.str()));
    if (!ledger) say(ledger.error().message);
    task.ledger = ledger.value_or(protocol::Ledger{});
    if (task.state != TaskState::running) return;
    const auto& main = task.record.main_task;
    task.status = status_of_task(main ? main->sandbox.parent() : project.store.path_of(task.record.name.str()));
}

Result<int> list(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto tasks = TRY(view_all(project));
    TRY(add_verdicts(project, tasks));
    for (auto& task : tasks) {
        add_status(project, task);
        const auto volumes = services::Folder::in(project.store.path_of(task.record.name.str())).volumes();
        if (exists(volumes)) task.record.kept.size.count += images::size_of(volumes).count;
    }
    if (arguments.options.has(json_option)) {
        print(tasks_as_json(tasks));
        return 0;
    }
    if (const auto notice = notice_of_work_before_git(project.host, project.repository)) say(*notice);
    bool has_starting = false;
    for (const auto& name : project.store.unstarted_names()) {
        const auto notice = project.store.notice_of_start(name);
        if (notice) say(*notice);
        has_starting = has_starting || notice;
    }
    if (tasks.empty()) {
        if (!has_starting) say("no tasks yet. Start one with `berm run -- COMMAND`");
        return 0;
    }
    std::size_t width = 4;
    for (const auto& task : tasks) width = std::max(width, task.record.name.str().size());
    const bool has_spent =
        std::ranges::any_of(tasks, [](const TaskView& task) { return task.ledger.usage.requests != 0; });
    const auto row = [&](const std::string& spent, auto... cells) {
        return fmt::format("{2:{0}}  {3:11}  {4:4}  {5:9}  {6:7}  {7:5}  {1}{8}\n", width,
                           has_spent ? fmt::format("{:13}  ", spent) : "", cells...);
    };
    auto table = row("SPENT", "NAME", "STATE", "EXIT", "RESULT", "AGE", "DISK", "COMMAND");
    for (const auto& task : tasks) {
        const auto& record = task.record;
        const auto age =
            std::max(std::chrono::floor<std::chrono::seconds>(time_now() - record.created), std::chrono::seconds(1));
        table += row(describe_briefly(task.ledger.usage), record.name.str(),
                     is_queued(project.store, record) ? "queued" : activity_of(task.state, task.status), exit_of(task),
                     result_of(task), describe(age), brief_size(record.kept.size), brief_command(record.command));
    }
    print(table);
    for (const auto& task : tasks) {
        for (const auto& line : port_lines(task.record.name, task.status)) say(line);
        if (task.state == TaskState::running && task.ledger.trouble.kind != Trouble::Kind::none)
            say(fmt::format("{}: {}", task.record.name, describe(task.ledger.trouble)));
    }
    return 0;
}

Result<std::vector<FileStat>> changed_files(const Project& project, Task& task) {
    const auto work = TRY(work_of(project, task));
    return stat_work(project.checkout_of(task.record), work, project.store.scratch());
}

Result<int> show(const Arguments& arguments) {
    const auto here = TRY(Project::here());
    auto task = TRY(task_to_look_at(here, arguments.task()));
    const auto project = TRY(here.with_temporary_objects());
    const auto state = task.state();
    const auto files = changed_files(project, task);
    if (!files) say(files.error().message);
    TaskView view{task.record, state, TRY(find_ref(project.repository.git, task.name().branch_ref()))};
    TRY(add_verdicts(project, {&view, 1}));
    add_status(project, view);
    if (arguments.options.has(json_option)) {
        print(task_as_json(view, files.value_or(std::vector<FileStat>{})));
        return 0;
    }
    const auto& record = view.record;
    std::string text;
    const auto line = [&](std::string_view label, std::string_view value) {
        text += fmt::format("{:13} {}\n", label, inert(value));
    };
    line("name", record.name.str());
    const auto detail =
        state == TaskState::running ? std::string(activity_of(state, view.status)) : describe_ending(record);
    line("state", fmt::format("{}{}", name_of(state), state == TaskState::interrupted ? "" : ": " + detail));
    const auto status = view.status.value_or(protocol::Status{});
    for (const auto& question : status.waiting) line("question", fmt::format("{}: {}", question.id, question.subject));
    line("command", shell_words(record.command));
    line("created", rfc3339(record.created));
    line("start", record.start.brief());
    line("branch", view.tip ? record.name.branch() + (view.is_merged() ? " (merged)" : "") : "none");
    if (files) line("changes", summarize(*files));
    if (const auto& loop = record.loop)
        line("loop", fmt::format("{} of {} green, after {}", loop->steps_done, count_of(loop->steps.size(), "step"),
                                 count_of(loop->rounds, "round")));
    if (const auto reason = record.loop ? why_loop_stopped(*record.loop, state) : ""; !reason.empty())
        line("stopped", reason);
    if (view.ledger.usage.requests != 0) line("used", describe(view.ledger.usage));
    if (state == TaskState::running && view.ledger.trouble.kind != Trouble::Kind::none)
        line("model", describe(view.ledger.trouble));
    if (const auto attempts = TRY(describe_attempts(task))) line("attempts", *attempts);
    const bool is_of_start = view.verdict != Verdict::unverified && !view.tip && !view.attempt;
    line("verdict", fmt::format("{}{}", name_of(view.verdict), is_of_start ? ", on the start" : ""));
    line("isolation", record.isolation);
    line("network", describe_network(record));
    for (const auto& words : port_lines(record.name, view.status)) line("port", words);
    if (!record.network_paths.empty()) line("network path", "the MCP server " + join(record.network_paths, ", "));
    for (const auto& [name, value] : record.features) line(name, value);
    for (const auto& notice : record.notices) line("notice", notice);
    print(text);
    return 0;
}

}  // namespace

Handlers show_handlers() {
    return {{"ls", list}, {"show", show}};
}

}  // namespace berm::cli
