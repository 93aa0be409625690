#include <unistd.h>

#include "base/console.hpp"
#include "cli/tasks/finding_json.hpp"
#include "cli/tasks/review_page.hpp"
#include "cli/tasks/selection.hpp"
#include "task/store/evidence_json.hpp"
#include "verdict/findings.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec html_option{"html", Takes::path, "FILE", "Also write the review as one self-contained page"};

review::VerdictView verdict_view(const Gates& gates, const Verification* found) {
    const std::string word(name_of(verdict_of(found)));
    if (found != nullptr)
        return {word, "in a clean room, " + found->explanation, found->output,
                describe_change(found->tests.value_or(Evidence{}))};
    if (!gates.verify_command()) return {word, "no verify command is set, so nothing has tested this work"};
    return {word, fmt::format("`{}` has not been run on this result", *gates.verify_command())};
}

std::string advice_on(const TaskName& name, const Work& work, const review::Findings& findings) {
    if (work.base == work.tip) return fmt::format("there is nothing to merge. `berm rm {}` removes the task", name);
    Strings kinds;
    for (const auto& finding : findings) {
        if (finding.holds_back() && !contains(kinds, finding.kind)) kinds.push_back(finding.kind);
    }
    if (kinds.empty())
        return fmt::format(
            "nothing holds it back, though a review knows only patterns. Next: `berm diff {0}`, then `berm merge {0}`",
            name);
    return fmt::format("held back. Read `berm diff {0}`; `berm merge {0} --accept {1}` takes it all the same", name,
                       join(kinds, ","));
}

Result<int> review_task(const Arguments& arguments) {
    const auto here = TRY(Project::here());
    auto task = TRY(task_to_look_at(here, arguments.task()));
    const auto project = TRY(here.with_temporary_objects());
    const auto work = TRY(work_to_look_at(project, task, arguments));
    const auto gates = TRY(Gates::of(project, task.record));
    const auto findings = TRY(findings_on(project, task, gates, work));
    const auto* found = gates.verification_of(project.repository.git, task.record, work.tip);
    const auto verdict = verdict_view(gates, found);
    if (const auto file = arguments.options.last(html_option)) {
        TRY(write_review_page(project, task, work, findings, verdict, *file));
        say("wrote " + *file);
    }
    if (arguments.options.has(json_option)) {
        print(json_line(boost::json::object{{"verdict", verdict.word},
                                            {"tests", evidence_to_json(found != nullptr ? found->tests : std::nullopt)},
                                            {"findings", review::findings_to_json(findings)}}));
    } else {
        const auto files = TRY(stat_work(project.checkout_of(task.record), work, project.store.scratch()));
        std::string evidence;
        for (const auto& line : verdict.evidence) evidence += inert(line) + "\n";
        print(fmt::format("{}: {}\n{}{}: {}\n{}{}", task.name(), summarize(files), evidence, verdict.word,
                          inert(verdict.explanation), findings.empty() ? "" : "\n",
                          review::findings_as_text(findings, wants_colour(STDOUT_FILENO))));
        say(arguments.options.has(attempt_option)
                ? fmt::format("next: `berm diff {0} --attempt`; `berm resume {0}` goes on with it", task.name())
                : advice_on(task.name(), work, findings));
    }
    return std::ranges::any_of(findings, &review::Finding::holds_back) ? 1 : 0;
}

}  // namespace

Command review_command() {
    return {.name = "review",
            .summary = "Show a task's verdict, and what is risky in its work",
            .run = review_task,
            .tasks = TaskWords::one,
            .options = {html_option, attempt_option, json_option}};
}

}  // namespace berm::cli
