#include "verdict/verify.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "boundary/view/secret_files.hpp"
#include "git/status_memo.hpp"
#include "layers/frozen.hpp"
#include "verdict/diagnosis.hpp"
#include "verdict/judge.hpp"

namespace berm {
namespace {

Strings env_files_left_out(const TaskContext& context) {
    const auto& settings = context.configuration.settings;
    const auto checkout = recall_checkout(context.repository, Wanted::names, context.project.store.layers().memos());
    Strings names;
    if (!checkout) return names;
    for (const auto* paths : {&checkout->ignored, &checkout->untracked}) {
        for (const auto& path : *paths) {
            const auto whole = context.repository.top / path;
            const bool is_given = contains(settings.env_files, whole.str()) || contains(settings.copy, whole.str());
            if (is_env_file(path) && !is_given && !is_folder(whole) && looks_secret(whole)) names.push_back(path.str());
        }
    }
    return names;
}

// What the clean room lacks, where that may be why it is red.
Strings hints_on(const TaskContext& context, const Judgement& judgement) {
    Strings hints;
    const auto& run = *judgement.own;
    if (run.status == 0 || judgement.objections.empty() || !run.setup_failure.empty()) return hints;
    if (shows_need_of_network(run))
        hints.emplace_back(
            "the cause may be that a clean room has no network. --setup downloads ahead, --service starts a "
            "local server, and --known-failing excuses a test");
    // The start lacked the env files too, so they cannot be why its tests broke.
    const bool only_broke_tests = judgement.tests && !judgement.tests->broken.empty() && judgement.tests->added.empty();
    if (const auto files = only_broke_tests ? Strings{} : env_files_left_out(context); !files.empty())
        hints.push_back(
            fmt::format("the cause may be that a clean room has no {}. --env-file passes one in", some_of(files)));
    return hints;
}

std::string describe_ground(const Judgement& judgement) {
    Strings parts;
    if (judgement.tests && judgement.tests->ran() != 0) parts.push_back(describe_counts(*judgement.tests));
    if (judgement.tests && !judgement.tests->flaky.empty() && judgement.own->status != 0)
        parts.push_back(describe(judgement.tests->flaky, "both passed and failed", "both passed and failed"));
    for (const auto& objection : judgement.objections) {
        if (!objection.reason.empty()) parts.push_back(objection.reason);
    }
    if (judgement.held_out && judgement.held_out->passed != 0)
        parts.push_back(count_of(judgement.held_out->passed, "held-out test") + " passed");
    if (parts.empty() && judgement.own->has_ended_by_itself())
        parts.push_back(fmt::format("{}, so the verdict rests on the exit status alone",
                                    judgement.tests ? "no test ran" : "no test report came"));
    return join(parts, "; ");
}

void log_verdict(const Task& task, const Verification& found) {
    task.folder.log(EventKind::verify, fmt::format("{}: {}", found.commit.brief(), found.explanation),
                    found.passed() ? Decision::allow : Decision::deny);
}

// The running task's supervisor has its folder, its socket and its record, so the clean rooms run for a stand-in.
Result<Verification> verify_beside(const Project& project, Task& task, const Trial& trial) {
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    Task stand_in{TRY(TaskFolder::open(scratch.path())), task.record};
    auto found = TRY(verify_held(project, stand_in, trial));
    TRY(for_each_event(stand_in.folder.log_file(), [&](const LoggedEvent& event) {
        // Setup may have opened a decoy, which holds the work back.
        if (event.kind == "decoy") task.folder.log(EventKind::decoy, event.subject);
    }));
    TRY(task.amend([&](Amendments& amendments) { add_verification(amendments.verifications, found); }));
    log_verdict(task, found);
    return found;
}

class Verifier {
public:
    Verifier(const TaskContext& context, const Gates& gates, const Work& work)
        : context_(context), gates_(gates), work_(work), rooms_(context, gates, work.base), clean_(work.tip) {}

    Result<> put_frozen_back(const ObjectId& as_in) {
        const auto& repository = context_.repository;
        const auto scratch = context_.project.store.scratch();
        frozen_ = TRY(gates_.frozen_to_put_back(repository, {as_in, work_.tip}, scratch));
        clean_ = TRY(with_files(repository, work_.tip,
                                TRY(changes_to_put_back(repository.git, {as_in, work_.tip}, frozen_)), scratch));
        return {};
    }

    Result<Judgement> judge(const ObjectId& base, Rooms::Recall recall = Rooms::Recall::never,
                            const LineHandler& on_line = {}) {
        return judge_work(context_, gates_, rooms_, {base, clean_}, recall, on_line);
    }

    Result<Verification> written_up(const Judgement& judgement, const LineHandler& on_line = {}) const {
        const auto& run = *judgement.own;
        Verification found{work_.tip, TRY(tree_of(context_.repository.git, work_.tip)), gates_.digest(), run.status,
                           explanation_of(judgement)};
        found.objections = judgement.objections;
        found.tests = judgement.tests;
        found.held_out = judgement.held_out;
        found.is_proved = judgement.is_proved;
        found.rerun_files = judgement.rerun_files;
        if (!found.passed() && (judgement.telling->status != 0 || !judgement.held_out))
            found.output = judgement.telling->output;
        if (!found.output.empty() && judgement.telling != judgement.own)
            found.output += "berm: that is the output of the start's tests on the result\n";
        if (const auto sign = found.passed() ? std::nullopt : sign_of_no_runner(run)) found.sign_of_no_runner = *sign;
        auto notices = run.notices;
        append(notices, hints_on(context_, judgement));
        for (const auto& notice : notices) {
            found.output += "berm: " + inert(notice) + "\n";
            if (on_line) on_line("berm: " + inert(notice));
        }
        return found;
    }

    Result<> record(const Verification& found) const {
        auto& task = context_.task;
        add_verification(task.record.verifications, found);
        TRY(task.save());
        log_verdict(task, found);
        return {};
    }

private:
    [[nodiscard]] std::string explanation_of(const Judgement& judgement) const {
        const auto& run = *judgement.own;
        const auto& command = gates_.verify_command().value();
        const bool passed = judgement.objections.empty();
        auto text = passed == (run.status == 0) ? describe_outcome(command, run.status)
                                                : fmt::format("`{}` exited with status {}", command, run.status);
        text = run.setup_failure.empty() ? fmt::format("{} after {}", text, describe(run.took)) : run.setup_failure;
        if (!frozen_.empty()) text += ", with the start's own " + some_of(names_of(frozen_));
        const auto ground = describe_ground(judgement);
        return ground.empty() ? text : text + ": " + ground;
    }

    const TaskContext& context_;
    const Gates& gates_;
    Work work_;
    Rooms rooms_;
    std::set<Path> frozen_;
    ObjectId clean_;  // the tip, with the frozen files put back
};

}  // namespace

Result<Verification> verify_work(const TaskContext& context, const Gates& gates, const Trial& trial) {
    Verifier verifier(context, gates, trial.work);
    TRY(verifier.put_frozen_back(trial.frozen_as_in.value_or(trial.work.base)));
    const auto recall = trial.may_recall_green_start ? Rooms::Recall::if_green : Rooms::Recall::never;
    auto found = TRY(verifier.written_up(TRY(verifier.judge(trial.work.base, recall, trial.on_line)), trial.on_line));
    TRY(verifier.record(found));
    return found;
}

Result<Verification> verify_step(const TaskContext& context, const Gates& gates, const StepTrial& trial) {
    Verifier verifier(context, gates, trial.work);
    TRY(verifier.put_frozen_back(trial.green));
    auto step = TRY(verifier.judge(trial.green));
    const auto& [cause, is_cut_off] = trial.failure;
    if (!step.has(Fault::unverified) && !cause.empty() && (is_cut_off || !step.is_proved)) {
        step.objections = {{Fault::unverified, cause + (is_cut_off ? ", so the work may be half done"
                                                                   : ", and no test proves the change")}};
    }
    auto found = TRY(verifier.written_up(step));
    const bool speaks_for_all = trial.green == trial.work.base || step.has(Fault::unverified);
    TRY(verifier.record(speaks_for_all ? found : TRY(verifier.written_up(TRY(verifier.judge(trial.work.base))))));
    return found;
}

Result<Verification> verify_held(const Project& project, Task& task, const Trial& trial) {
    if (task.is_beside) return verify_beside(project, task, trial);
    const auto repository = project.checkout_of(task.record);
    const auto configuration = TRY(configure_again(project, task.record, task.record.options));
    const auto gates = TRY(Gates::of(project, task.record));
    if (!gates.verify_command())
        return fail("no verify command is set. Give one with --verify, or as `verify` in {}", project_file_name);

    TRY(task.folder.mark_running());
    for (const auto& notice : configuration.notices) {
        if (!contains(task.record.notices, notice)) say(notice);
    }
    const auto known = task.record.notices.size();
    auto found = verify_work({project, repository, task, configuration}, gates, trial);
    for (const auto& notice : std::span(task.record.notices).subspan(known)) say(notice);
    project.store.prune_layers(LayerStore::Prune::superseded);
    return found;
}

void say_end_of(const Verification& verification) {
    constexpr std::size_t lines_shown = 25;
    const auto lines = split(verification.output, '\n');
    for (const auto line : std::span(lines).last(std::min(lines.size(), lines_shown)))
        say(line.starts_with("berm: ") ? std::string(cut(line, ' ').second) : fmt::format("  {}", line));
}

}  // namespace berm
