#include <unistd.h>

#include "base/console.hpp"
#include "cli/review_page.hpp"
#include "cli/selection.hpp"
#include "review/finding_json.hpp"
#include "task/findings.hpp"
#include "task/outcome.hpp"

namespace berm::cli {
namespace {

Result<int> review_task(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_look_at(project, arguments.task()));
    const auto work = TRY(work_of(project, task));
    const auto findings = TRY(findings_on(project, task.record, work));
    if (const auto file = arguments.options.last("html"))
        TRY(write_review_page(project, task, work, findings, review::VerdictView{}, *file));
    print(arguments.options.has("json")
              ? json_line(boost::json::object{{"findings", review::findings_to_json(findings)}})
              : review::findings_as_text(findings, wants_colour(STDOUT_FILENO)));
    return std::ranges::any_of(findings, &review::Finding::holds_back) ? 1 : 0;
}

}  // namespace

Command review_command() {
    return {
        .name = "review",
        .summary = "Show what is risky in a task's work",
        .run = review_task,
        .tasks = TaskWords::one,
        .options = {{"html", Takes::path, "FILE", "Also write the review as one self-contained page"}, json_option}};
}

}  // namespace berm::cli
