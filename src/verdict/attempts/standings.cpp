#include "verdict/attempts/standings.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "git/diff.hpp"
#include "settings/path_presets.hpp"
#include "task/result/outcome.hpp"
#include "verdict/attempts/cross_tests.hpp"
#include "verdict/attempts/ranking.hpp"
#include "verdict/findings.hpp"
#include "verdict/verify.hpp"

namespace berm {
namespace {

std::string worker_of(const TaskRecord& record) {
    auto words = record.agent ? Strings{record.agent->name} : Strings{};
    if (const auto model = record.settings().local_model) words.push_back(*model);
    append(words, record.agent ? record.agent->arguments : record.command);
    return shell_words(words);
}

void note_verdict(AttemptRow& row, const Verification& found, const LoopState& loop) {
    const bool passes = found.passes_with(loop.accepted);
    row.verdict = passes && !found.passed() ? "accepted" : name_of(verdict_of(&found));
    row.green = passes && loop.is_finished();
    row.is_proved = found.is_proved;
    if (const auto& tests = found.tests) {
        // A file that cannot be loaded is one failure, however many tests it keeps from running.
        row.tests_failed = tests->failed + (passes ? 0 : tests->missing.count);
        row.proved = tests->proved.count + tests->fixed.count;
        row.unloadable = tests->unloadable.count;
    }
    if (found.held_out) {
        row.held_out_passed = found.held_out->passed;
        row.held_out_failed = found.held_out->failed.count;
    }
}

class Standings {
public:
    Standings(const Project& project, const Task& main, const Options& from_files, CleanRooms rooms)
        : project_(project),
          repository_(project.checkout_of(main.record)),
          main_(main),
          from_files_(from_files),
          gates_(main.record, from_files),
          tests_(main.record, Options().add(setting::tests, {tests_preset}).followed_by(from_files)),
          rooms_(rooms) {}

    Result<Ranking> rank() {
        auto attempts = TRY(attempts_of(main_));
        Ranking ranking{std::vector<AttemptRow>(attempts.size())};
        for (std::size_t at = 0; at < attempts.size(); ++at) {
            auto& [task, membership] = attempts[at];
            auto& row = ranking.rows[at] = row_without_evidence(task, membership.number);
            const auto added = row.state == name_of(TaskState::running) ? Result<>{} : add_evidence(row, task);
            task.folder.unlock();
            if (!added && added.error().code == stopped_by_user) return Failure(added.error());
            // One attempt that cannot be read must not hide the others.
            if (!added) say(fmt::format("{} is ranked without evidence: {}", task.name(), added.error().message));
        }

        // An attempt that has done fewer steps has lost already.
        std::size_t most_steps = 0;
        for (const auto& one : contenders_) most_steps = std::max(most_steps, one.row->steps_done);
        std::erase_if(contenders_, [&](const Contender& one) { return one.row->steps_done < most_steps; });
        Strings parts{gates_.digest()};
        for (const auto& one : contenders_) append(parts, {one.row->task, one.row->commit});
        if (TRY(cross_test(digest_of(parts)))) ranking.cross_tested = digest_of(parts);
        put_best_first(ranking.rows);
        return ranking;
    }

private:
    AttemptRow row_without_evidence(Task& task, std::size_t number) const {
        const auto state = task.state();
        AttemptRow row{number, task.name().str(), worker_of(task.record),
                       std::string(is_queued(project_.store, task.record) ? "queued" : name_of(state))};
        const auto& loop = task.record.loop.value();
        row.rounds = loop.rounds;
        row.steps_done = loop.steps_done;
        row.steps = loop.steps.size();
        return row;
    }

    // Leaves the row as it is after an error.
    Result<> add_evidence(AttemptRow& row, Task& task) {
        const auto work = TRY(work_of(project_, task));
        if (work.base == work.tip) return {};
        const auto* found = TRY(verdict_on(task, work));
        const auto findings = TRY(findings_on(project_, task, gates_, work));
        TRY(note_size(row, work));
        row.commit = work.tip.str();
        const auto& loop = task.record.loop.value();
        if (found != nullptr) note_verdict(row, *found, loop);
        if (found != nullptr && found->passes_with(loop.accepted))
            contenders_.push_back({&row, work.tip, found->tests});
        for (const auto& finding : findings) {
            if (finding.holds_back() && !contains(loop.accepted, finding.kind))
                (finding.severity == review::Severity::block ? row.blocking : row.asking).push_back(finding.kind);
        }
        return {};
    }

    // Null where there is none under the main task's gates. An attempt may have been resumed with laxer ones.
    Result<const Verification*> verdict_on(Task& task, const Work& work) const {
        const auto& git = repository_.git;
        if (gates_.verification_of(git, task.record, work.tip) == nullptr && rooms_ == CleanRooms::as_needed &&
            task.record.loop.value().steps_done != 0 && Gates(task.record, from_files_).digest() == gates_.digest()) {
            TRY(hold_settled(project_, task));
            say(fmt::format("verifying {}, since its work or the settings have changed", task.name()));
            TRY(verify_held(project_, task, {.work = TRY(work_to_judge(project_, task.record, work))}));
        }
        return gates_.verification_of(git, task.record, work.tip);
    }

    Result<> note_size(AttemptRow& row, const Work& work) const {
        const auto scratch = project_.store.scratch();
        const auto tests = TRY(tests_.test_paths_in(repository_, work, scratch));
        for (const auto& file : TRY(stat_work(repository_, work, scratch))) {
            const auto lines = file.added.value_or(1) + file.removed.value_or(0);
            (tests.contains(file.path) ? row.test_lines : row.code_lines) += lines;
        }
        return {};
    }

    // False where the tests are still to run.
    Result<bool> cross_test(const std::string& key) {
        if (contenders_.size() < 2) return true;
        const auto stored = stored_ranking(main_.folder.path()).value_or(Ranking{});
        if (stored.cross_tested != key) {
            if (rooms_ == CleanRooms::none) return false;
            TRY(run_cross_tests(project_, main_.record, tests_, contenders_));
            return true;
        }
        for (const auto& one : contenders_) {
            const auto old = std::ranges::find(stored.rows, one.row->number, &AttemptRow::number);
            if (old == stored.rows.end()) continue;
            one.row->others_tests = old->others_tests;
            one.row->others_tests_failed = old->others_tests_failed;
            one.row->others_failed = old->others_failed;
        }
        return true;
    }

    const Project& project_;
    Repository repository_;
    const Task& main_;
    const Options& from_files_;
    Gates gates_;
    Gates tests_;  // these know the usual test files even without --tests
    CleanRooms rooms_;
    std::vector<Contender> contenders_;
};

}  // namespace

Result<Ranking> rank_attempts(const Project& project, const Task& main, CleanRooms rooms) {
    const auto configuration = TRY(configure_again(project, main.record, main.record.options));
    return Standings(project, main, configuration.from_files, rooms).rank();
}

}  // namespace berm
