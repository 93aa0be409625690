#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/tasks/start_check.hpp"
#include "task/launch/start.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"
#include "task/store/evidence_json.hpp"

namespace berm::cli {
namespace {

void print_verification(const Verification& found) {
    print(json_line(boost::json::object{{"verdict", name_of(verdict_of(&found))},
                                        {"exit_code", found.status},
                                        {"tree", found.tree.str()},
                                        {"explanation", to_json(found.explanation)},
                                        {"output", to_json(found.output)},
                                        {"tests", evidence_to_json(found.tests)},
                                        {"held_out", held_out_to_json(found.held_out)}}));
}

void say_verdict_on_task(const Task& task, const Verification& found) {
    const auto& name = task.name();
    // The output that was shown is of the result's own tests.
    if (found.has(Fault::changed_test)) say_end_of(found);
    if (found.held_out) {
        say_last_lines(found.held_out->output);
        if (!found.held_out->failed.empty()) say("held out, " + describe(found.held_out->failed, "failed", "failed"));
    }
    say(fmt::format("{} {}: in a clean room, {}", name, name_of(verdict_of(&found)), found.explanation));
    for (const auto& line : describe_change(found.tests.value_or(Evidence{}))) say(line);
    if (task.is_beside) {
        if (found.passed()) say(fmt::format("next: `berm diff {0}`, then `berm apply {0}`", name));
        return;
    }
    if (found.passed()) return say(fmt::format("next: `berm review {0}`, then `berm merge {0}`", name));
    say(fmt::format("next: `berm resume {}`{}", name,
                    found.has(Fault::unverified) ? "" : fmt::format(", or `berm review {}` to decide", name)));
}

// With added repositories, each that has a verify command is verified, and the first that fails speaks for the task.
Result<Verification> verify_task(const Project& project, const Arguments& arguments, const LineHandler& on_line) {
    auto task = TRY(task_to_look_at(project, arguments.task()));
    TRY(hold_unless_running(project, task));
    if (task.record.throwaway) return fail("{} was started with --rm, so nothing of it was kept", task.name());
    const bool has_options = !arguments.sandbox.values().empty();
    task.record.options = task.record.options.followed_by(arguments.sandbox);
    if (has_options) TRY(check_settings(project, task, task.record.options));
    if (task.is_beside && has_options)
        TRY(task.amend([&](Amendments& amendments) { amendments.options = task.record.options; }));
    const auto work = TRY(work_to_judge(project, task.record, TRY(work_to_look_at(project, task, arguments))));
    if (task.is_beside && on_line) say(fmt::format("{} is still running, so this verifies a snapshot", task.name()));
    std::vector<Verification> all;
    auto added = TRY(added_work_of(task));
    for (auto& part : added) {
        if (!TRY(Gates::of(part.project, part.task.record)).verify_command()) continue;
        const auto judged = TRY(work_to_judge(part.project, part.task.record, part.work));
        const auto& found = all.emplace_back(TRY(verify_held(part.project, part.task, {judged, {}, on_line})));
        if (on_line) say(fmt::format("in {}, {}", part.task.record.checkout, found.explanation));
    }
    if (all.empty() || TRY(Gates::of(project, task.record)).verify_command())
        all.insert(all.begin(), TRY(verify_held(project, task, {.work = work, .on_line = on_line})));
    const auto failed = std::ranges::find_if_not(all, &Verification::passed);
    const auto& found = failed != all.end() ? *failed : all.front();
    if (on_line) say_verdict_on_task(task, found);
    return found;
}

Result<Verification> verify_start(const Project& project, const Arguments& arguments, const LineHandler& on_line) {
    if (arguments.task() || arguments.options.has(attempt_option))
        return fail("--start verifies the checkout, and takes no task. Leave one of them out");
    auto found = TRY(verify_checkout(project, arguments.sandbox, on_line));
    if (on_line) say_verdict_on_start(found);
    return found;
}

Result<int> verify(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const bool as_json = arguments.options.has(json_option);
    const auto show = as_json ? LineHandler() : [](const std::string& line) { print(line + "\n"); };
    const auto found =
        TRY((arguments.options.has(start_option) ? verify_start : verify_task)(project, arguments, show));
    if (as_json) print_verification(found);
    return found.passed() ? 0 : 1;
}

}  // namespace

Handlers verify_handlers() {
    return {{"verify", verify}};
}

}  // namespace berm::cli
