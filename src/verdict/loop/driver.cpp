#include "verdict/loop/driver.hpp"

#include "base/console.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/summary.hpp"
#include "task/store/rounds.hpp"
#include "task/store/spending.hpp"
#include "task/supervisor/notifier.hpp"
#include "verdict/clean_room.hpp"
#include "verdict/loop/restart.hpp"
#include "verdict/loop/round.hpp"
#include "verdict/loop/wake_lock.hpp"
#include "verdict/verify.hpp"

namespace berm {
namespace {

// One idle round may be a hiccup of the model's server.
constexpr int most_idle_rounds = 2;

bool could_not_run(int status) {
    return status == exit_status::berm_failed || status == exit_status::cannot_execute ||
           status == exit_status::not_found;
}

std::string feedback_on(const Verification& verification, std::string_view subject) {
    if (verification.passed()) return "";
    auto text = fmt::format("In a clean copy of {}, {}.", subject, verification.explanation);
    if (verification.has(Fault::changed_test))
        text += " Make the tests pass as they were written. If the task requires them to change, change nothing more.";
    return verification.output.empty() ? text + "\n" : text + " Its output ends:\n\n" + verification.output;
}

// How a round left its step.
enum class StepState : std::uint8_t { done, red, changes_tests, fails_as_before };

class Driver {
public:
    Driver(const Project& project, Task& task, const Looping& looping, const Configuration& configuration)
        : project_(project),
          repository_(project.checkout_of(task.record)),
          task_(task),
          looping_(looping),
          configuration_(configuration),
          gates_(task.record, configuration.from_files),
          most_rounds_(configuration.settings.max_rounds) {
        if (const auto time = configuration.settings.timeout) deadline_ = Clock::now() + *time;
    }

    Result<bool> run() {
        const auto awake = take_wake_lock(task_.name(), repository_.git.variable("PATH"));
        if (!awake) tell("the machine may go to sleep meanwhile: " + awake.error().message);
        pass_on_notices();
        state().is_under_way = true;
        state().stop_reason.clear();
        TRY(task_.save());
        const auto outcome = run_steps();
        disable_restart(project_, task_);

        // A round's supervisor may have written the record since, or the launch have left it half changed.
        TRY(hold_settled(project_, task_));
        if (!outcome) TRY(give_up());
        state().is_under_way = state().branch_has_attempt = false;
        if (!outcome) state().stop_reason = outcome.error().message;
        task_.record.notices = told_;
        TRY(task_.save());
        const bool is_error =
            !outcome && outcome.error().code != answer_is_no && outcome.error().code != stopped_by_user;
        if (looping_.notifies && (outcome || outcome.error().code != stopped_by_user))
            Notifier({.notify = configuration_.settings.notify, .search_path = repository_.git.variable("PATH")},
                     task_.name())
                .tell_end(outcome ? "the loop is green" : "the loop is not green: " + outcome.error().message,
                          {looping_.attachment == Attachment::attached, Clock::now() - started_});
        if (is_error)
            return fail("{}. Once that is mended, `berm resume {}` goes on", outcome.error().message, task_.name());
        tell(outcome ? fmt::format("green after {}", count_of(state().rounds, "round"))
                     : "not green: " + outcome.error().message);
        if (state().steps.size() > 1) say(describe_progress(state()));
        if (const auto ledger = ledger_in(task_.folder.path()); ledger && ledger->usage.requests != 0)
            say("used " + describe(ledger->usage));
        for (const auto& line : closing_lines(project_, task_)) say(line);
        return outcome.has_value();
    }

private:
    LoopState& state() { return task_.record.loop.value(); }
    [[nodiscard]] bool is_out_of_time() const { return deadline_ && Clock::now() >= *deadline_; }

    void tell(const std::string& text) const {
        say(text);
        task_.folder.log(EventKind::task, text);
    }

    // Most notices come again with every round.
    void pass_on_notices() {
        for (const auto& notice : task_.record.notices) {
            if (!contains(told_, notice)) say(told_.emplace_back(notice));
        }
    }

    [[nodiscard]] TaskContext context() const { return {project_, repository_, task_, configuration_, deadline_}; }

    StepNote& note() {
        auto& loop = state();
        while (loop.notes.size() < loop.steps.size()) loop.notes.push_back(loop.note_on(loop.notes.size()));
        return loop.notes[loop.steps_done];
    }

    Result<> run_steps() {
        std::size_t passed_over = 0;
        while (state().steps_done + passed_over < state().steps.size()) {
            const auto stuck = TRY(run_step());
            if (!stuck) continue;
            const bool is_last = state().steps_done + passed_over + 1 == state().steps.size();
            // Without the move that it belongs to, no later step has a sound start.
            if (!configuration_.settings.keep_going || is_last || state().before_move) return refuse("{}", *stuck);
            TRY(pass_over(*stuck));
            ++passed_over;
        }
        return passed_over == 0 ? Result<>{} : refuse("{} stayed red", count_of(passed_over, "step"));
    }

    // Gives the reason if the step is stuck. A refusal is a reason that would hold up any other step too.
    Result<std::optional<std::string>> run_step() {
        using Stuck = std::optional<std::string>;
        const auto steps = state().steps.size();
        int idle_rounds = 0;
        auto last = TRY(judge_under_new_settings());
        if (last == StepState::done) return Stuck();
        for (std::uint32_t round = 1; round <= most_rounds_ && !is_out_of_time(); ++round) {
            tell(fmt::format("{}round {} of {}: {}",
                             steps > 1 ? fmt::format("step {} of {}, ", note().number, steps) : "", round, most_rounds_,
                             subject_line_of(state().steps[state().steps_done])));
            const auto earlier = last;
            const auto played = TRY(play_round(last));
            if (last == StepState::done) return Stuck();
            if (is_out_of_time()) {
                if (!played.trouble.passes()) break;
                return refuse("the time limit of {} was reached, after {}", time_limit(), describe(played.trouble));
            }
            if (played.trouble.needs_user()) return refuse("{}", describe(played.trouble));
            if (played.trouble.passes() && played.status != exit_status::timed_out)
                return refuse("{}, and {}", describe(played.trouble), why_not_wait(played.trouble));
            if (last == StepState::changes_tests && earlier == last)
                return Stuck("the work passes its own tests, and not the start's" + way_past(last));
            idle_rounds = report_.changed.empty() ? idle_rounds + 1 : 0;
            if (idle_rounds < most_idle_rounds) continue;
            const auto& refusal = played.trouble.detail;
            return Stuck(fmt::format("{} in a row changed nothing{}{}", count_of(most_idle_rounds, "round"),
                                     refusal.empty() ? "" : ", and the model's last answer was " + refusal,
                                     way_past(last)));
        }
        if (is_out_of_time()) return refuse("the time limit of {} was reached", time_limit());
        return Stuck(fmt::format("the cap of {} was reached{}", count_of(most_rounds_, "round"), way_past(last)));
    }

    [[nodiscard]] std::string time_limit() const {
        return configuration_.settings.written.last(setting::timeout).value_or("");
    }

    [[nodiscard]] std::string why_not_wait(const Trouble& trouble) const {
        if (trouble.until == Timestamp{}) return "it did not pass in the time that the loop could wait";
        return fmt::format("it lasts until {} UTC, past the time limit of {}",
                           rfc3339(trouble.until).substr(0, 16).replace(10, 1, " "), time_limit());
    }

    // Runs a round, judges what it changed, and puts it in the list of rounds.
    Result<RoundEnd> play_round(StepState& verdict) {
        const auto& git = repository_.git;
        const auto before = TRY(refresh_branch(project_, task_, std::nullopt));
        auto played = TRY(run_round(context(), before, looping_, [this](const std::string& text) { tell(text); }));
        pass_on_notices();
        const auto tip = TRY(find_ref(git, task_.name().branch_ref())).value_or(task_.record.start);
        report_ = {.number = static_cast<std::uint64_t>(state().rounds),
                   .step = note().number,
                   .tokens = played.tokens,
                   .changed = some_of(names_of(TRY(paths_between(git, before, tip)))),
                   .last_words = played.last_words};
        const bool lost_model = played.trouble.kind != Trouble::Kind::none;
        const bool is_idle = report_.changed.empty();
        if (is_idle && could_not_run(played.status) && !lost_model)
            return fail("the round could not run (status {})", played.status);
        // Whatever its status, an agent that lost its model may have left its work half done.
        AgentsFailure failure;
        if (played.status != 0) failure = {fmt::format("the agent ended with status {}", played.status)};
        if (played.status == exit_status::timed_out) failure = {"the round ran out of time", true};
        if (lost_model) failure = {std::string(agent_lost_model), true};
        report_.outcome = failure.cause.empty() ? "it changed nothing" : failure.cause;
        // A round that only crashed has nothing new to judge.
        if (!is_out_of_time() && (!is_idle || failure.cause.empty())) verdict = TRY(judge(tip, failure));
        report_.is_green = verdict == StepState::done;
        append_round(task_.folder, report_);
        return played;
    }

    // The step goes to the end of the queue, where `resume` finds it, and its attempt is kept under a ref.
    Result<> pass_over(const std::string& reason) {
        auto& loop = state();
        const auto tip = TRY(find_ref(repository_.git, task_.name().branch_ref())).value_or(task_.record.start);
        const auto attempt = TRY(commit_of_step(tip));
        const auto ref = saved_prefix(task_.name()) + attempt.brief();
        const bool has_attempt = attempt != loop.green;
        if (has_attempt) TRY(set_ref(repository_.git, ref, attempt));
        TRY(move_branch(project_, task_.record, loop.green));
        note().stuck = reason + (has_attempt ? ". Its attempt is " + ref : "");
        if (has_attempt) note().work = {loop.green, attempt};
        tell(fmt::format("passing over step {}, since {}", note().number, note().stuck));
        const auto at = static_cast<std::ptrdiff_t>(loop.steps_done);
        std::rotate(loop.steps.begin() + at, loop.steps.begin() + at + 1, loop.steps.end());
        std::rotate(loop.notes.begin() + at, loop.notes.begin() + at + 1, loop.notes.end());
        loop.failure.clear();
        loop.half_done.reset();
        loop.branch_has_attempt = false;
        return task_.save();
    }

    // An attempt may be green under the options that `resume` gave, and its old failure must not reach a prompt.
    Result<StepState> judge_under_new_settings() {
        if (!state().branch_has_attempt || state().half_done) return StepState::red;
        const auto tip = TRY(work_of(project_, task_)).tip;
        const auto tree = TRY(tree_of(repository_.git, tip));
        const bool was_judged =
            std::ranges::any_of(task_.record.verifications, [&](const Verification& one) { return one.tree == tree; });
        if (!was_judged || tip == state().green ||
            gates_.verification_of(repository_.git, task_.record, tip) != nullptr)
            return StepState::red;
        return judge(tip, {});
    }

    // The attempt may be merged as it is, so it gets the step's message too.
    Result<> give_up() {
        const auto tip = TRY(find_ref(repository_.git, task_.name().branch_ref()));
        if (tip && !TRY(attempt_of(project_, task_.record))) {
            if (const auto commit = TRY(commit_of_step(*tip)); commit != state().green)
                TRY(move_branch(project_, task_.record, commit));
        }
        return give_up_step(project_, task_);
    }

    // For a step whose only fault is one that the user may accept.
    std::string way_past(StepState last) {
        if (last != StepState::changes_tests && last != StepState::fails_as_before) return "";
        const char* command = state().steps.size() == 1 ? "merge" : "resume";
        return fmt::format(". If {}, give `berm {} {} --accept {}`",
                           last == StepState::changes_tests ? "those tests should change"
                                                            : "the tests that failed at the start are not this job",
                           command, task_.name(), join(kinds_to_accept_, ","));
    }

    // A step that is done becomes a commit on the branch.
    Result<StepState> judge(const ObjectId& tip, const AgentsFailure& agents_failure) {
        const auto commit = TRY(commit_of_step(tip));
        // After `resume --onto`, the step is only to make the moved work pass, which it may do as it stands.
        const bool is_empty = commit == state().green && state().steps[state().steps_done] != step_after_moving;
        if (is_empty) tell("the step has changed nothing, so it is not done");
        // The user may have added a test to the branch, whose failure the next round must hear of.
        if (is_empty && gates_.verification_of(repository_.git, task_.record, commit) != nullptr) return StepState::red;
        const Work work{task_.record.start, commit};
        say("verifying in a clean room");
        const auto found = TRY(verify_step(context(), gates_, {work, state().green, agents_failure}));
        pass_on_notices();
        auto accepted = state().accepted;
        // The step's own command says whether it is done, so the tests that later steps mend may still fail.
        if (!note().verify.empty()) accepted.emplace_back(name_of(Fault::already_failing));
        const bool passes = found.passes_with(accepted);
        if (!is_empty) report_.outcome = found.explanation;
        if (found.tests) std::tie(report_.passed, report_.failed) = std::pair{found.tests->passed, found.tests->failed};
        if (!passes || found.passed()) say_end_of(found);
        say(found.explanation);
        for (const auto& line : describe_change(found.tests.value_or(Evidence{}))) say(line);
        kinds_to_accept_.clear();
        for (const auto& objection : found.objections) {
            if (!contains(kinds_to_accept_, name_of(objection.fault)))
                kinds_to_accept_.emplace_back(name_of(objection.fault));
        }
        auto outcome = passes ? StepState::done : state_after(found);
        if (is_empty) outcome = StepState::red;

        auto failure = passes ? "" : feedback_on(found, "your work");
        if (outcome == StepState::done) failure = TRY(run_steps_own_command(commit));
        if (outcome == StepState::done && !failure.empty()) outcome = StepState::red;
        if (const auto objection = TRY(objection_to(work)); !objection.empty()) {
            tell(objection);
            report_.outcome = objection;
            failure = fmt::format("The work so far was refused, as {}. Undo that.\n\n{}", objection, failure);
            outcome = StepState::red;
        }
        if (outcome == StepState::done) TRY(finish_step(tip, commit));
        state().half_done =
            agents_failure.cause.empty() || outcome == StepState::done ? std::nullopt : std::optional(found.tree);
        state().failure = failure;
        TRY(task_.save());
        return outcome;
    }

    // Gives what the next round is told, if the command fails.
    Result<std::string> run_steps_own_command(const ObjectId& commit) {
        const auto command = note().verify;
        if (command.empty()) return "";
        const auto ran = TRY(run_in_clean_room(context(), command, task_.record.start, {commit}, {}));
        const auto outcome = ran.setup_failure.empty() ? describe_outcome(command, ran.status) : ran.setup_failure;
        if (ran.status != 0) say_last_lines(ran.output);
        tell("the step's own " + outcome);
        report_.outcome = ran.status == 0 ? fmt::format("{}; {}", outcome, report_.outcome) : outcome;
        return ran.status == 0
                   ? ""
                   : fmt::format("In a clean copy of your work, {}. Its output ends:\n\n{}", outcome, ran.output);
    }

    Result<> finish_step(const ObjectId& tip, const ObjectId& commit) {
        const auto& git = repository_.git;
        // The user may have committed to the branch meanwhile.
        const auto present = TRY(find_ref(git, task_.name().branch_ref())).value_or(tip);
        const auto whole =
            present == tip
                ? commit
                : TRY(replay(repository_, {tip, present}, commit, {.squashed_message = commit_message(task_.record)}))
                      .tip;
        if (commit != tip && tip != state().green)
            TRY(set_ref(git, superseded_prefix(task_.name()) + tip.brief(), tip));
        // An attempt that was passed over is no longer work at stake.
        if (const auto old = note().work; old && TRY(find_ref(git, saved_prefix(task_.name()) + old->tip.brief()))) {
            TRY(set_ref(git, superseded_prefix(task_.name()) + old->tip.brief(), old->tip));
            TRY(delete_refs(git, {saved_prefix(task_.name()) + old->tip.brief()}));
        }
        TRY(move_branch(project_, task_.record, whole));
        note().work = {state().green, commit};
        note().stuck.clear();
        state().green = whole;
        state().before_move.reset();
        ++state().steps_done;
        task_.record.markers_in_history = false;
        return {};
    }

    StepState state_after(const Verification& found) {
        if (found.has(Fault::unverified)) return StepState::red;
        const bool changes_tests =
            found.has(Fault::changed_test) && !contains(state().accepted, name_of(Fault::changed_test));
        return changes_tests ? StepState::changes_tests : StepState::fails_as_before;
    }

    // What would keep green work from merging.
    Result<std::string> objection_to(const Work& work) const {
        // The user's own edits to the branch are theirs to accept.
        const Work step{task_.record.loop->green, work.tip};
        const auto frozen = TRY(gates_.all_frozen_in(repository_, step, project_.store.scratch()));
        if (!frozen.empty()) return "it changes what is frozen: " + some_of(names_of(frozen));
        const auto marked = TRY(with_conflict_markers(repository_, task_.record.conflicts, work.tip));
        return marked.empty() ? "" : "it leaves conflict markers in " + some_of(marked);
    }

    // The rounds of a step become one commit, since those before the last did not pass.
    Result<ObjectId> commit_of_step(const ObjectId& tip) {
        const auto& git = repository_.git;
        const auto& loop = state();
        const auto tree = TRY(tree_of(git, tip));
        if (tree == TRY(tree_of(git, loop.green))) return loop.green;
        // One commit would put other people's work under the user's name.
        if (!TRY(has_only_own_commits(git, {loop.green, tip}, loop.green))) return tip;
        const auto& prompt = loop.steps[loop.steps_done];
        auto message = subject_line_of(prompt);
        if (message != prompt) message += "\n\n" + prompt;
        const auto subjects = TRY(git.run({"rev-list", "--reverse", "--max-count=100", "--no-commit-header",
                                           "--format=%s", tip.str(), "^" + loop.green.str()}));
        std::string own;
        for (const auto subject : split(subjects, '\n')) {
            if (subject != origin_line(task_.name()) && subject != subject_line_of(prompt))
                own += "\n* " + inert(subject.substr(0, 200));
        }
        return make_commit(repository_, {tree, loop.green, own.empty() ? message : message + "\n" + own});
    }

    const Project& project_;
    Repository repository_;
    Task& task_;
    const Looping& looping_;
    const Configuration& configuration_;
    Gates gates_;
    std::uint32_t most_rounds_;
    std::optional<Clock::time_point> deadline_;
    Clock::time_point started_ = Clock::now();
    Strings told_;
    RoundReport report_;       // of the present round
    Strings kinds_to_accept_;  // of the last verdict
};

}  // namespace

Result<> check_start(const Project& project, Task& task) {
    const auto start = task.record.start;
    say("verifying the start in a clean room");
    const auto found = TRY(verify_held(project, task, {.work = {start, start}, .may_recall_green_start = true}));
    if (could_not_run(found.status) || found.status == exit_status::timed_out || !found.sign_of_no_runner.empty()) {
        say_end_of(found);
        for (const auto& notice : task.record.notices) say(notice);
        return fail(
            "no round was run, since on the start {}. A clean room has no network, and no ignored file but "
            "dependencies: "
            "--setup, --service and --verify-timeout supply what it needs",
            found.sign_of_no_runner.empty()
                ? found.explanation
                : fmt::format("`{}` could not start its tests: {}",
                              *Gates(task.record, task.record.configured).verify_command(), found.sign_of_no_runner));
    }
    say(found.explanation);
    if (found.has(Fault::already_failing) && task.record.loop->accepted.empty())
        say("the loop is green only once those pass. If they are not this job, give --known-failing, or --accept "
            "already-failing");
    task.record.loop.value().failure = feedback_on(found, "the project");
    return task.save();
}

Result<bool> drive_loop(const Project& project, Task& task, const Looping& looping) {
    const auto configuration = TRY(configure_again(project, task.record, task.record.options));
    TRY(task.folder.mark_running());
    return Driver(project, task, looping, configuration).run();
}

}  // namespace berm
