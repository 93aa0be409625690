#include "verdict/loop/report.hpp"

#include "git/diff.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/summary.hpp"
#include "task/store/rounds.hpp"

namespace berm {
namespace {

constexpr std::size_t most_rounds_charted = 120;
constexpr std::size_t room_for_patches = 600'000;
constexpr std::size_t longest_step_patch = 40'000;

void add_rounds(review::LoopReport& report, const Task& task) {
    for_each_round(task.folder, [&](RoundReport round) {
        const auto step = std::ranges::find(report.steps, round.step, &review::StepReport::number);
        if (step == report.steps.end()) return;
        ++step->rounds;
        step->tokens += round.tokens;
        step->outcome = std::exchange(round.outcome, {});
        if (!round.last_words.empty()) step->last_words = std::exchange(round.last_words, {});
        if (step->state == "not begun") step->state = "unfinished";
        if (report.rounds.size() == most_rounds_charted) report.rounds.erase(report.rounds.begin());
        report.rounds.push_back(std::move(round));
    });
}

Result<> add_changes(review::StepReport& step, const Repository& repository, const Work& work, const Path& scratch,
                     std::size_t longest_patch) {
    // After `resume --onto`, git may have collected a step's first commit.
    if (!TRY(find_commit(repository.git, work.tip.str()))) return {};
    step.changes = summarize(TRY(stat_work(repository, work, scratch)));
    if (longest_patch == 0) return {};
    std::uint64_t left_out = 0;
    TRY(write_patch(repository, work, scratch, [&](std::string_view line) {
        if (left_out == 0 && step.patch.size() + line.size() < longest_patch) {
            step.patch.append(line).push_back('\n');
        } else {
            ++left_out;
        }
    }));
    if (left_out != 0)
        step.patch += fmt::format("... {} left out. See `git show {}`\n", count_of(left_out, "line"), work.tip.brief());
    return {};
}

}  // namespace

std::string why_loop_stopped(const LoopState& loop, TaskState state) {
    if (state == TaskState::running || loop.is_finished()) return "";
    return loop.is_under_way ? "berm was killed, or the machine went down" : loop.stop_reason;
}

Result<review::LoopReport> report_on_loop(const Project& project, Task& task, Patches patches) {
    const auto state = task.state();
    const auto& loop = task.record.loop.value();
    const auto repository = project.checkout_of(task.record);
    const auto attempt = TRY(attempt_of(project, task.record));
    review::LoopReport report{describe_progress(loop), loop.is_finished(), why_loop_stopped(loop, state)};
    const auto longest_patch =
        patches == Patches::included ? std::min(longest_step_patch, room_for_patches / loop.steps.size()) : 0;
    for (std::size_t at = 0; at < loop.steps.size(); ++at) {
        auto note = loop.note_on(at);
        const char* undone = note.stuck.empty() ? "not begun" : "stuck";
        auto& step = report.steps.emplace_back(note.number, subject_line_of(loop.steps[at]),
                                               at < loop.steps_done ? "done" : undone, note.stuck);
        if (at == loop.steps_done && attempt) {
            note.work = {loop.green, *attempt};
            step.state = "unfinished";
        }
        if (note.work) TRY(add_changes(step, repository, *note.work, project.store.scratch(), longest_patch));
    }
    std::ranges::sort(report.steps, {}, &review::StepReport::number);
    add_rounds(report, task);
    return report;
}

}  // namespace berm
