#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "task/store/outside_projects.hpp"

namespace berm::cli {
namespace {

std::string result_of(const TaskView& task) {
    if (task.record.unexported) return "-";
    if (task.is_merged()) return "merged";
    if (task.tip && task.attempt) return "in part";
    if (task.verdict != Verdict::unverified && (task.tip || task.attempt)) return std::string(name_of(task.verdict));
    return task.tip || task.attempt ? "to review" : "no change";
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

Result<int> list(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto tasks = TRY(view_all(project));
    TRY(add_verdicts(project, tasks));
    if (arguments.options.has(json_option)) {
        print(tasks_as_json(tasks));
        return 0;
    }
    if (const auto notice = notice_of_work_before_git(project.host, project.repository)) say(*notice);
    if (tasks.empty()) {
        say("no tasks yet. Start one with `berm run -- COMMAND`");
        return 0;
    }
    std::size_t width = 4;
    for (const auto& task : tasks) width = std::max(width, task.record.name.str().size());
    const auto row = [&](auto... cells) {
        return fmt::format("{1:{0}}  {2:11}  {3:4}  {4:9}  {5:7}  {6:5}  {7}\n", width, cells...);
    };
    auto table = row("NAME", "STATE", "EXIT", "RESULT", "AGE", "DISK", "COMMAND");
    for (const auto& task : tasks) {
        const auto& record = task.record;
        const auto age =
            std::max(std::chrono::floor<std::chrono::seconds>(time_now() - record.created), std::chrono::seconds(1));
        table += row(record.name.str(), name_of(task.state), record.exit_code ? std::to_string(*record.exit_code) : "-",
                     result_of(task), describe(age), brief_size(record.kept.size), brief_command(record.command));
    }
    print(table);
    return 0;
}

}  // namespace

Command ls_command() {
    return {
        .name = "ls", .summary = "List this repository's tasks, newest first", .run = list, .options = {json_option}};
}

}  // namespace berm::cli
