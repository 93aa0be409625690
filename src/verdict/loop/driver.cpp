#include "verdict/loop/driver.hpp"

#include <fcntl.h>
#include <poll.h>

#include "base/console.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/summary.hpp"
#include "task/supervisor/notifier.hpp"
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

// Keeps the machine from sleeping while it lives, through systemd-inhibit, and lets go however this process ends.
struct WakeLock {
    Child inhibitor;
    Fd lifeline;
};

// `search_path` must hold no folder of the project.
Result<WakeLock> take_wake_lock(const TaskName& name, const std::string& search_path) {
    constexpr int patience_ms = 3000;
    const auto program = find_program("systemd-inhibit", search_path);
    if (!program) return fail("systemd-inhibit is not installed");
    const auto null = TRY(open_file("/dev/null", O_WRONLY));
    // A remote login may hold off idling, but not sleep.
    for (const char* what : {"--what=idle:sleep", "--what=idle"}) {
        auto lifeline = TRY(make_pipe());
        auto answer = TRY(make_pipe());
        const Invocation call{{program->str(), what, "--who=berm", fmt::format("--why=the loop {} is running", name),
                               "/bin/sh", "-c", "echo; read -r end"},
                              environment_entries(),
                              "/"};
        auto inhibitor = TRY(Child::spawn(call, lifeline.reader.get(), answer.writer.get(), null.get()));
        answer.writer.close();
        if (wait_for(answer.reader.get(), POLLIN, patience_ms) && !read_some(answer.reader.get()).value_or("").empty())
            return WakeLock{std::move(inhibitor), std::move(lifeline.writer)};
    }
    return fail("systemd-inhibit was refused");
}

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
        TRY(task_.save());
        Result<> outcome;
        while (outcome && !state().is_finished()) outcome = run_step();

        // A round's supervisor may have written the record since, or the launch have left it half changed.
        TRY(hold_settled(project_, task_));
        if (!outcome) TRY(give_up());
        state().is_under_way = state().branch_has_attempt = false;
        task_.record.notices = told_;
        TRY(task_.save());
        const bool is_error =
            !outcome && outcome.error().code != answer_is_no && outcome.error().code != stopped_by_user;
        if (outcome || outcome.error().code != stopped_by_user)
            Notifier({.notify = configuration_.settings.notify, .search_path = repository_.git.variable("PATH")},
                     task_.name())
                .tell_end(outcome ? "the loop is green" : "the loop is not green: " + outcome.error().message,
                          {looping_.attachment == Attachment::attached, Clock::now() - started_});
        if (is_error)
            return fail("{}. Once that is mended, `berm resume {}` goes on", outcome.error().message, task_.name());
        tell(outcome ? fmt::format("green after {}", count_of(state().rounds, "round"))
                     : "not green: " + outcome.error().message);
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

    Result<> run_step() {
        const auto step = state().steps_done;
        const auto steps = state().steps.size();
        int idle_rounds = 0;
        auto last = TRY(judge_under_new_settings());
        if (last == StepState::done) return {};
        for (std::uint32_t round = 1; round <= most_rounds_ && !is_out_of_time(); ++round) {
            tell(fmt::format("{}round {} of {}: {}", steps > 1 ? fmt::format("step {} of {}, ", step + 1, steps) : "",
                             round, most_rounds_, subject_line_of(state().steps[step])));
            const auto before = TRY(tree_of(repository_.git, TRY(refresh_branch(project_, task_, std::nullopt))));
            const auto status = TRY(run_round());
            if (is_out_of_time()) break;
            const auto tip = TRY(work_of(project_, task_)).tip;
            const bool is_idle = TRY(tree_of(repository_.git, tip)) == before;
            if (is_idle && could_not_run(status)) return fail("the round could not run (status {})", status);
            const auto earlier = last;
            // A round that only crashed has nothing new to judge.
            if (!is_idle || status == 0) last = TRY(judge(tip, status));
            if (last == StepState::done) return {};
            if (last == StepState::changes_tests && earlier == last)
                return refuse("the work passes its own tests, and not the start's{}", way_past(last));
            idle_rounds = is_idle ? idle_rounds + 1 : 0;
            if (idle_rounds == most_idle_rounds)
                return refuse("{} in a row changed nothing{}", count_of(most_idle_rounds, "round"), way_past(last));
        }
        if (is_out_of_time())
            return refuse("the time limit of {} was reached",
                          configuration_.settings.written.last(setting::timeout).value_or(""));
        return refuse("the cap of {} was reached{}", count_of(most_rounds_, "round"), way_past(last));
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
        return judge(tip, 0);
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

    Result<int> run_round() {
        auto& loop = state();
        ++loop.rounds;
        TRY(task_.save());
        const auto prompt = loop.steps[loop.steps_done] + "\n" + (loop.failure.empty() ? "" : "\n" + loop.failure);
        LaunchRequest request{.command = loop.command, .wiring = looping_.wiring, .attachment = looping_.attachment};
        request.round = {prompt,
                         {fmt::format("BERM_ROUND={}", loop.rounds), fmt::format("BERM_STEP={}", loop.steps_done + 1)},
                         deadline_};
        if (loop.command.empty()) request.agent = {.prompt = prompt};
        const auto ran = TRY(looping_.follow(TRY(launch_resumed(project_, task_, std::nullopt, request))));
        TRY(hold_settled(project_, task_));
        pass_on_notices();
        if (ran.stopped) return Failure(Error{fmt::format("{} was stopped", task_.name()), stopped_by_user});
        return ran.status;
    }

    // A step that is done becomes a commit on the branch.
    Result<StepState> judge(const ObjectId& tip, int agent_status) {
        const auto commit = TRY(commit_of_step(tip));
        // After `resume --onto`, the step is only to make the moved work pass, which it may do as it stands.
        const bool is_empty = commit == state().green && state().steps[state().steps_done] != step_after_moving;
        if (is_empty) tell("the step has changed nothing, so it is not done");
        // The user may have added a test to the branch, whose failure the next round must hear of.
        if (is_empty && gates_.verification_of(repository_.git, task_.record, commit) != nullptr) return StepState::red;
        const Work work{task_.record.start, commit};
        say("verifying in a clean room");
        const auto needs_proof = agent_status == 0 ? "" : fmt::format("the agent ended with status {}", agent_status);
        const auto found = TRY(verify_step({project_, repository_, task_, configuration_, deadline_}, gates_,
                                           {work, state().green, needs_proof}));
        pass_on_notices();
        const bool passes = found.passes_with(state().accepted);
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
        if (const auto objection = TRY(objection_to(work)); !objection.empty()) {
            tell(objection);
            failure = fmt::format("The work so far was refused, as {}. Undo that.\n\n{}", objection, failure);
            outcome = StepState::red;
        }
        if (outcome == StepState::done) {
            // The user may have committed to the branch meanwhile.
            const auto present = TRY(find_ref(repository_.git, task_.name().branch_ref())).value_or(tip);
            const auto whole = present == tip ? commit
                                              : TRY(replay(repository_, {tip, present}, commit,
                                                           {.squashed_message = commit_message(task_.record)}))
                                                    .tip;
            if (commit != tip && tip != state().green)
                TRY(set_ref(repository_.git, superseded_prefix(task_.name()) + tip.brief(), tip));
            TRY(move_branch(project_, task_.record, whole));
            state().green = whole;
            state().before_move.reset();
            ++state().steps_done;
            task_.record.markers_in_history = false;
        }
        state().half_done = agent_status == 0 || outcome == StepState::done ? std::nullopt : std::optional(found.tree);
        state().failure = failure;
        TRY(task_.save());
        return outcome;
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
