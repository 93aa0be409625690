// `compare`: the attempts of a loop in the order of their evidence, and another choice among them.

#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "task/launch/headless.hpp"
#include "task/result/outcome.hpp"
#include "task/result/summary.hpp"
#include "verdict/attempts/choice.hpp"
#include "verdict/attempts/ranking.hpp"
#include "verdict/attempts/standings.hpp"

namespace berm::cli {
namespace {

// By its number, or by its task's name.
Result<std::optional<std::size_t>> wanted_attempt(const Arguments& arguments, const TaskName& main) {
    const auto text = arguments.options.last(choose_option);
    if (!text) return std::nullopt;
    const auto prefix = main.str() + ".";
    const auto number = parse_unsigned(text->starts_with(prefix) ? text->substr(prefix.size()) : *text);
    if (!number) return fail("--choose: '{}' is no attempt. Give its number, such as 2", *text);
    return number;
}

// The table is worth showing even where no clean room can start.
Result<Ranking> ranking_to_show(const Project& project, const Task& main) {
    if (!main.is_beside) {
        auto whole = rank_attempts(project, main, CleanRooms::as_needed);
        if (whole || whole.error().code == stopped_by_user) return whole;
        say(whole.error().message);
    }
    return rank_attempts(project, main, CleanRooms::none);
}

Result<int> compare_attempts(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto named = TRY(arguments.options.has(choose_option) ? task_to_change(project, arguments.task())
                                                                : task_to_look_at(project, arguments.task()));
    auto main = TRY(Task::load(TRY(main_task_folder(named.folder.path()))));
    if (!TRY(read_attempts(main.folder.path())))
        return fail("{} has no attempts to compare. `berm loop --attempts 3` starts a task that has", main.name());
    const auto wanted = TRY(wanted_attempt(arguments, main.name()));
    TRY(wanted ? hold_settled(project, main) : hold_unless_running(project, main));
    if (wanted) TRY(choose_attempt(project, main, *wanted, Chooser::user));

    const auto ranking = TRY(ranking_to_show(project, main));
    if (!main.is_beside) {
        TRY(save_ranking(main.folder, ranking));
        // Looking must not move a branch that the user may have reviewed.
        if (!TRY(read_attempts(main.folder.path())).value().chosen) TRY(renew_choice(project, main, ranking));
    }
    const auto attempts = TRY(read_attempts(main.folder.path())).value();
    if (arguments.options.has(json_option)) {
        print(comparison_as_json(main.name(), attempts, ranking));
        return 0;
    }
    print(join(table_of_attempts(ranking.rows, attempts.chosen), "\n") + "\n");
    if (main.is_beside) {
        say(fmt::format("{} is still running, so this order may change", main.name()));
        return 0;
    }
    for (const auto& line : describe_choice(main.name(), attempts, ranking)) say(line);
    for (const auto& line : wanted ? closing_lines(project, main) : Strings{}) say(line);
    return 0;
}

}  // namespace

Handlers compare_handlers() {
    return {{"compare", compare_attempts}};
}

}  // namespace berm::cli
