#include "cli/tasks/start_check.hpp"

#include "base/console.hpp"
#include "task/result/removal.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {

Result<Verification> verify_checkout(const Project& users, const Options& typed, const LineHandler& on_line) {
    auto configuration = TRY(configure(users, users.repository, typed));
    const auto project = TRY(users.with_temporary_objects());
    // The clean room runs setup itself, and there a failure is a verdict.
    configuration.settings.setup.reset();
    const NewTask wanted{.from = configuration.settings.from, .throwaway = true};
    auto task = TRY(begin_task(project, wanted, configuration, {.options = typed}));
    for (const auto& notice : configuration.notices) say(notice);
    auto found = verify_held(project, task, {.work = {task.record.start, task.record.start}, .on_line = on_line});
    TRY(remove_task_folder(task.folder));
    return found;
}

void say_verdict_on_start(const Verification& found) {
    say(fmt::format("the checkout {}: in a clean room, {}", name_of(verdict_of(&found)), found.explanation));
    if (found.tests && !found.tests->flaky.empty())
        say(describe(found.tests->flaky, "both passed and failed", "both passed and failed"));
    if (!found.sign_of_no_runner.empty()) say("the tests could not start: " + found.sign_of_no_runner);
    if (found.passed()) {
        say("next: `berm loop AGENT -p TEXT`");
    } else if (found.has(Fault::already_failing)) {
        say(fmt::format(
            "next: give a loop those tests to mend, or list them as `known_failing` in {} and `berm trust` it",
            project_file_name));
    } else {
        say(fmt::format(
            "next: mend the project, or `setup` and `verify` in {}; then `berm trust` and `berm verify --start`",
            project_file_name));
    }
}

}  // namespace berm::cli
