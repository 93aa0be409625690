#include "cli/tasks/review_page.hpp"

#include <cstring>

#include "task/result/summary.hpp"

namespace berm::cli {
namespace {

std::vector<review::PageFacts::Fact> facts_for_page(const TaskRecord& record, TaskState state, const Work& work) {
    std::vector<review::PageFacts::Fact> facts{
        {"State", state == TaskState::running ? "still running, so this is a snapshot" : describe_ending(record)},
        {"Sandbox", record.isolation},
        {"Network", describe_network(record)},
        {"Created", rfc3339(record.created).substr(0, 16).replace(10, 1, " ") + " UTC"},
        {"Start", work.base.brief()}};
    if (work.tip != work.base)
        facts.push_back({"Tip", work.tip.brief() + (work.tip == record.taken ? ", already taken" : "")});
    return facts;
}

std::vector<review::PageFacts::Step> steps_for_page(const TaskRecord& record, TaskState state, const Work& work) {
    const auto& name = record.name;
    std::vector<review::PageFacts::Step> steps;
    const auto step = [&](std::string_view verb, const char* purpose) {
        steps.push_back({fmt::format("berm {} {}", verb, name), purpose});
    };
    if (state == TaskState::running) {
        step("attach", "Watch it work");
        step("stop", "End it, and keep its work");
        return steps;
    }
    if (work.base != work.tip) step("merge", "Take the work, unless something holds it back");
    if (!record.loop || !record.loop->is_finished()) step("resume", "Let the task go on");
    step("rm", "Throw it away");
    return steps;
}

}  // namespace

Result<> write_review_page(const Project& project, Task& task, const Work& work, const review::Findings& findings,
                           const review::VerdictView& verdict, const Path& file) {
    const auto state = task.state();
    const review::PageFacts facts{
        task.name().str(), shell_words(task.record.command),        facts_for_page(task.record, state, work), verdict,
        findings,          steps_for_page(task.record, state, work)};
    const auto list_events = [&](const auto& take) { return for_each_event(task.folder.log_file(), take); };
    const auto page =
        TRY(review::render_page(facts, list_events, project.checkout_of(task.record), work, project.store.scratch()));
    // A repository can plant a link under a likely name.
    if (const auto status = status_of(file); status && S_ISLNK(status->st_mode))
        return fail("cannot write the page to {}: it is a link. Name another file", file);
    // The diff may hold a secret.
    const auto written = write_file(file, page, 0600);
    if (!written) return fail("cannot write the page to {}: {}", file, std::strerror(written.error().code));
    return {};
}

}  // namespace berm::cli
