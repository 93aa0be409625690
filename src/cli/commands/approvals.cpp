// `approvals`, `approve` and `deny`.
#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "cli/tasks/overview.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec task_option{"task", Takes::nothing, "", "And every one like it, for the rest of its task"};

using protocol::Choice;

Result<int> list_questions(const Arguments& arguments) {
    const auto tasks = look_at_tasks(TRY(Host::find()), Extent::running);
    if (arguments.options.has(json_option)) {
        print(questions_as_json(tasks));
        return 0;
    }
    std::string text;
    for (const auto& task : tasks) {
        for (const auto& question : task.questions()) {
            text += fmt::format("{}  {}  {}\n        in {}; {}\n", question.id, task.record.name,
                                inert(question.subject), inert(task.record.checkout.str()), inert(question.why));
        }
    }
    print(text);
    say(text.empty() ? "nothing is waiting" : "next: `berm approve ID`, `berm approve ID --task` or `berm deny ID`");
    return 0;
}

Result<int> reply(const std::string& id, Choice choice) {
    const auto tasks = look_at_tasks(TRY(Host::find()), Extent::running);
    const auto has_it = [&](const LiveTask& task) {
        return std::ranges::count(task.questions(), id, &protocol::Question::id) != 0;
    };
    const auto holders = std::ranges::count_if(tasks, has_it);
    if (holders == 0) return refuse("no question {} is waiting. `berm approvals` lists those that are", id);
    if (holders > 1) return fail("two tasks have a question {}. Answer it in `berm watch`", id);
    say(TRY(send_reply(*std::ranges::find_if(tasks, has_it), {id, choice})));
    return 0;
}

}  // namespace

Command approvals_command() {
    return {.name = "approvals",
            .summary = "List the questions that are waiting, in every repository",
            .run = list_questions,
            .options = {json_option},
            .has_project = false};
}

Command approve_command() {
    return {.name = "approve",
            .summary = "Let a waiting command or host go ahead, once",
            .run =
                [](const Arguments& arguments) {
                    return reply(arguments.operand,
                                 arguments.options.has(task_option) ? Choice::for_task : Choice::once);
                },
            .options = {task_option},
            .operand = "ID",
            .has_project = false};
}

Command deny_command() {
    return {.name = "deny",
            .summary = "Refuse a waiting command or host; it is not asked about again",
            .run = [](const Arguments& arguments) { return reply(arguments.operand, Choice::no); },
            .operand = "ID",
            .has_project = false};
}

}  // namespace berm::cli
