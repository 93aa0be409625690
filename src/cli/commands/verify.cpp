#include "base/console.hpp"
#include "base/json.hpp"
#include "cli/selection.hpp"
#include "task/clean_room.hpp"
#include "task/outcome.hpp"
#include "task/planning.hpp"

namespace berm::cli {
namespace {

Result<int> verify(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_look_at(project, arguments.task()));
    TRY(hold_settled(project, task));
    if (task.record.throwaway) return fail("{} was started with --rm, so nothing of it was kept", task.name());
    task.record.options = task.record.options.followed_by(arguments.sandbox);
    if (!arguments.sandbox.values().empty()) TRY(check_options(project, task.record));
    const auto work = TRY(work_to_look_at(project, task, arguments));
    const bool as_json = arguments.options.has("json");
    const auto show = [](const std::string& line) { print(line + "\n"); };
    const auto found = TRY(verify_held(project, task, {.work = work, .on_line = as_json ? LineHandler() : show}));
    const auto verdict = name_of(found.passed() ? Verdict::passed : Verdict::failed);
    if (as_json) {
        print(json_line(boost::json::object{{"verdict", verdict},
                                            {"exit_code", found.status},
                                            {"tree", found.tree.str()},
                                            {"explanation", to_json(found.explanation)},
                                            {"output", to_json(found.output)}}));
    } else {
        say(fmt::format("{} {}: in a clean room, {}", task.name(), verdict, found.explanation));
        say(found.passed() ? fmt::format("next: `berm review {0}`, then `berm merge {0}`", task.name())
                           : fmt::format("next: `berm resume {}`", task.name()));
    }
    return found.passed() ? 0 : 1;
}

}  // namespace

Command verify_command() {
    return {.name = "verify",
            .summary = "Run the verify command on a task's result, in a clean room",
            .run = verify,
            .tasks = TaskWords::one,
            .options = {attempt_option, json_option},
            .sandbox = SandboxUse::judges};
}

}  // namespace berm::cli
