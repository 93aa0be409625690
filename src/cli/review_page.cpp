#include "cli/review_page.hpp"

#include <cstring>

#include "task/summary.hpp"
#include "workspace/diff.hpp"

namespace berm::cli {
namespace {

std::vector<review::Page::Fact> facts_for_page(const TaskRecord& record, TaskState state, const Work& work) {
    std::vector<review::Page::Fact> facts{
        {"State", state == TaskState::running ? "still running, so this is a snapshot" : describe_ending(record)},
        {"Sandbox", record.isolation},
        {"Network", describe_network(record)},
        {"Created", rfc3339(record.created).substr(0, 16).replace(10, 1, " ") + " UTC"},
        {"Start", work.base.brief()}};
    if (work.tip != work.base)
        facts.push_back({"Tip", work.tip.brief() + (work.tip == record.taken ? ", already taken" : "")});
    return facts;
}

std::vector<review::Page::Step> steps_for_page(const TaskRecord& record, TaskState state, const Work& work) {
    const auto& name = record.name;
    std::vector<review::Page::Step> steps;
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

Result<review::page::Timeline> timeline_in(const Path& log) {
    review::page::Timeline timeline;
    TRY(for_each_event(
        log, [&](const LoggedEvent& event) { timeline.add({event.time, event.kind, event.subject, event.decision}); }));
    return timeline;
}

}  // namespace

Result<> write_review_page(const Project& project, Task& task, const Work& work, const review::Findings& findings,
                           const review::VerdictView& verdict, const Path& file) {
    const auto state = task.state();
    auto timeline = TRY(timeline_in(task.folder.log_file()));
    review::Page page{.task = task.name().str(),
                      .command = shell_words(task.record.command),
                      .facts = facts_for_page(task.record, state, work),
                      .verdict = verdict,
                      .findings = findings,
                      .timeline = std::move(timeline),
                      .patch = review::page::Patch(findings),
                      .next = steps_for_page(task.record, state, work)};
    TRY(write_patch(project.checkout_of(task.record), work, project.store.scratch(),
                    [&](std::string_view line) { page.patch.add_line(line); }));

    // A repository can plant a link under a likely name.
    if (const auto status = status_of(file); status && S_ISLNK(status->st_mode))
        return fail("cannot write the page to {}: it is a link. Name another file", file);
    // The diff may hold a secret.
    const auto written = write_file(file, review::render(page), 0600);
    if (!written) return fail("cannot write the page to {}: {}", file, std::strerror(written.error().code));
    return {};
}

}  // namespace berm::cli
