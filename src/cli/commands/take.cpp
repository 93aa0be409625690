// `apply` and `merge`: taking a task's work past the gate, into the user's checkout.

#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/terminal.hpp"
#include "commands/taking.hpp"
#include "git/checkout.hpp"
#include "git/uncommitted.hpp"
#include "review/finding.hpp"
#include "rig/laptop_taker.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/taken.hpp"
#include "task/result/task_memory.hpp"
#include "task/result/worktree.hpp"
#include "task/store/project_file.hpp"
#include "task/tools/after_taking.hpp"
#include "verdict/gate.hpp"
#include "verdict/reporting.hpp"
#include "verdict/verify.hpp"

namespace berm::cli {
namespace {

std::string describe_taken(const Taken& taken, const TaskName& name, Taking asked, bool adds_to_branch) {
    const auto files = count_of(taken.changes.size(), "file");
    if (adds_to_branch && taken.changes.empty())
        return fmt::format("the branch {} already has all the work of {}", taken.branch, name);
    if (adds_to_branch) return fmt::format("added the later work of {} to {} ({})", name, taken.branch, files);
    if (taken.as == Taken::As::nothing)
        return fmt::format(
            "the checkout already has all the work of {}{}", name,
            taken.leaves_edits ? ". It stays uncommitted, since it touches your own uncommitted work" : "");
    if (asked == Taking::onto_new_branch)
        return fmt::format("made the branch {} with the work of {} ({})", taken.branch, name, files);
    if (taken.as == Taken::As::commits)
        return fmt::format("merged {} into {} ({}){}", name, taken.branch.empty() ? "HEAD" : taken.branch, files,
                           taken.leaves_edits ? ". Its other edits are uncommitted, since they build on yours" : "");
    return fmt::format("applied {} as uncommitted edits ({}){}", name, files,
                       asked == Taking::as_edits ? "" : ", since it touches your own uncommitted work");
}

// A new berm.toml does not count: `init` leaves it uncommitted, and no test reads it.
Result<bool> holds_uncommitted_work(const Repository& repository, const ObjectId& start) {
    if (!TRY(is_foreign(repository, start))) return false;
    const auto committed = TRY(committed_part_of(repository.git, start));
    return std::ranges::any_of(TRY(changes_between(repository.git, committed, start)),
                               [](const Change& change) { return change.path.str() != project_file_name; });
}

// What becomes of the work in one of a task's repositories.
struct Landing {
    const Project& project;
    Task& task;
    Work whole;
    Work work = whole;  // less what was taken before
    Taken taken;
    std::optional<ObjectId> earlier_tip;  // of a branch from an earlier --into, which the work is added to
    std::optional<TakeOrder> order;
    bool is_rest_named = false;  // -m has named the commit of what the task left uncommitted
};

Result<> refuse_unfit(const Landing& landing) {
    const auto& repository = landing.project.repository;
    const auto& name = landing.task.name();
    if (const auto marked = TRY(with_conflict_markers(repository, landing.task.record.conflicts, landing.whole.tip));
        !marked.empty()) {
        return refuse("{0} still has conflict markers in {1}. Resolve them with `berm resume {0}` or `berm open {0}`",
                      name, some_of(marked));
    }
    return refuse_own_branch(repository, name.str());
}

// A running task moves on between `berm verify` and `berm apply`, so the snapshot that is taken is verified here.
Result<> verify_snapshot(const Landing& landing, const Consent& consent) {
    const auto& [project, task, whole, work, taken, earlier_tip, order, is_rest_named] = landing;
    if (!task.is_beside || contains(consent.accepted, "unverified")) return {};
    const auto gates = TRY(Gates::of(project, task.record));
    if (!gates.verify_command() || gates.verification_of(project.repository.git, task.record, whole.tip) != nullptr)
        return {};
    say(fmt::format("verifying a snapshot of {}", task.name()));
    say_end_of(TRY(verify_held(project, task, {.work = TRY(work_to_judge(project, task.record, whole))})));
    return {};
}

Result<> put_on_record(const Landing& landing) {
    const auto& [project, task, whole, work, taken, earlier_tip, order, is_rest_named] = landing;
    if (task.is_beside) return note_applied_snapshot(project.repository.git, task, whole);
    task.record.taken = whole.tip;
    if (taken.as != Taken::As::nothing) task.record.taken_as = taken.commit;
    return task.save();
}

Result<> report(const Landing& landing, Taking asked, const Consent& consent) {
    const auto& [project, task, whole, work, taken, earlier_tip, order, is_rest_named] = landing;
    const auto& name = task.name();
    const bool has_commits = TRY(find_commit(project.repository.git, "HEAD")).has_value();
    const auto place = is_part(task) ? fmt::format("in {}: ", task.record.checkout) : "";
    const auto line =
        place + describe_taken(taken, name, has_commits ? asked : Taking::as_edits, earlier_tip.has_value());
    task.folder.log(EventKind::task, line);
    say(line);
    if (const auto attempt = TRY(attempt_of(project, task.record))) {
        say(attempt == whole.tip
                ? "no step of the loop passed, so that was its failed attempt"
                : fmt::format("the step that failed was not taken. `berm resume {}` goes on with it", name));
    }
    if (taken.as == Taken::As::commits && !task.record.verifications.empty() && !task.record.start_is_foreign &&
        !task.record.users_rest && TRY(holds_uncommitted_work(project.repository, whole.base)))
        say("the task began with uncommitted work of yours, and its verdict may depend on that");
    if (taken.as != Taken::As::nothing && task.record.start_is_foreign &&
        TRY(is_foreign(project.repository, work.base)))
        say(fmt::format("only the task's own work was taken, and not the commits of its start, {}, that you lack",
                        whole.base.brief()));
    if (TRY(has_edits_in_worktree(task.record))) {
        say(fmt::format("your uncommitted edits in {} were not taken. Commit them there, and take the task again",
                        task.record.worktree));
    }
    for (const auto& change : taken.changes) {
        if (change.mode != gitlink_mode || asked == Taking::onto_new_branch) continue;
        say(fmt::format("the submodule {} has moved. Check it out with `git -C {} checkout {}`", change.path,
                        shell_words({change.path.str()}), change.object));
    }
    const auto remarks = tools::remarks_on_taking(project.repository, task, work, taken,
                                                  {consent.squashes, asked != Taking::onto_new_branch});
    for (const auto& remark : remarks) say(place + remark);
    return {};
}

Failure conflict_of(const Landing& landing) {
    const auto& task = landing.task;
    if (landing.earlier_tip)
        return refuse(
            "nothing was changed: {} conflicts with later commits on that branch, in {}. Give --into a new name, or "
            "merge {} into the branch yourself",
            task.name(), some_of(landing.taken.conflicts), task.name().branch());
    const auto place = is_part(task) ? fmt::format(" of {}", task.record.checkout) : "";
    const auto* remedy = task.is_beside
                             ? "Undo your edits there, or stop the task and run `berm resume {0} --onto HEAD`"
                             : "Commit your own edits there, if any; then `berm resume {0} --onto HEAD` brings the "
                               "task up to date and leaves the conflicts to it";
    return refuse("nothing was changed: {} conflicts with your checkout{} in {}. {}", task.name(), place,
                  some_of(landing.taken.conflicts), fmt::format(fmt::runtime(remedy), task.name()));
}

// Each repository is locked in the same order by every merge, or two could wait for each other.
Result<std::vector<Fd>> take_turns(const Project& project, const Task& task) {
    std::map<Path, Store> stores{{project.store.folder(), project.store}};
    for (const auto& part : TRY(added_parts(task))) stores.emplace(part.project.store.folder(), part.project.store);
    std::vector<Fd> turns;
    turns.reserve(stores.size());
    for (const auto& [folder, store] : stores) turns.push_back(TRY(store.take_turn_at_checkout()));
    return turns;
}

// Nothing unless the work ends in the commit that berm made of what the task left uncommitted.
Result<std::optional<Work>> with_rest_named(const Repository& repository, const TaskName& name, const Work& work,
                                            const std::string& message) {
    const auto text =
        TRY(repository.git.run({"rev-list", "-1", "--no-commit-header", "--format=%P%n%B", work.tip.str()}));
    if (work.base == work.tip || !contains(split(text, '\n'), origin_line(name))) return std::nullopt;
    NewCommit renamed{.tree = TRY(tree_of(repository.git, work.tip)), .message = message};
    for (const auto parent : split(cut(text, '\n').first, ' ')) renamed.merged.push_back(TRY(ObjectId::parse(parent)));
    return std::optional(Work{work.base, TRY(make_commit(repository, renamed))});
}

// What was applied and is still uncommitted goes into the commits too, or HEAD would have half of the work.
Result<WorkToMerge> work_to_merge(const Landing& landing) {
    const auto& [project, task, whole, work, taken, earlier_tip, order, is_rest_named] = landing;
    const auto& repository = project.repository;
    const auto& record = task.record;
    WorkToMerge wanted{work, work};
    const auto head = TRY(find_commit(repository.git, "HEAD"));
    if (head && work.base != whole.base && !record.taken_as &&
        !TRY(holds_work(repository, *head, {whole.base, work.base})))
        wanted.whole = whole;
    if (record.users_rest && wanted.whole.base == record.start &&
        TRY(is_ancestor(repository.git, record.users_rest->tip, work.tip)))
        wanted.users_rest = record.users_rest;
    return wanted;
}

Result<> choose_what_to_take(Landing& landing, const TakeWish& wish, bool squashes) {
    const auto& repository = landing.project.repository;
    const auto& record = landing.task.record;
    auto& order = landing.order.emplace(TakeOrder{repository, {landing.work, landing.work}});
    if (wish.as_edits) return {};
    order.wanted = TRY(work_to_merge(landing));
    order.squashes = squashes || record.markers_in_history;
    order.squashed_message = wish.message.value_or(commit_message(record));
    const auto renamed =
        wish.message ? TRY(with_rest_named(repository, record.name, order.wanted.whole, *wish.message)) : std::nullopt;
    if (renamed) order.wanted.work.tip = order.wanted.whole.tip = renamed->tip;
    landing.is_rest_named = renamed.has_value();
    return {};
}

bool has_used_message(const Landing& landing) {
    return landing.taken.commit &&
           (landing.order.value().squashes || (landing.is_rest_named && !landing.taken.leaves_edits));
}

Result<ProposalFacts> prepare_proposal(Landing& landing, Taker& taker) {
    const auto& task = landing.task;
    if (is_part(task))
        return fail("--pr opens one pull request, and {} has work in {}. Leave --pr out, and push each branch yourself",
                    task.name(), task.record.checkout);
    auto facts = TRY(taker.prepare_proposal(landing.project.repository));
    landing.earlier_tip = facts.earlier_tip;
    if (const auto& tip = landing.earlier_tip)
        landing.work = TRY(part_not_in(landing.project, task.record, landing.whole, *tip));
    return facts;
}

// What the tests printed, and the commands and hosts that were refused, can hold the user's secrets.
void leave_out_private(review::Report& report) {
    report.output.clear();
    const auto refusals = std::erase_if(report.findings, [](const auto& one) { return one.kind == "refused"; });
    if (refusals != 0)
        report.findings.push_back({"refused", review::Severity::note, {}, "berm refused the task a host or a command"});
}

Result<Published> publish_with_evidence(Taker& taker, const Landing& landing, const std::string& target,
                                        const Strings& accepted) {
    const auto& taken = landing.taken;
    const Work work{taken.proposed_from.value(), taken.commit.value()};
    auto report = TRY(report_on_work(TRY(landing.project.with_temporary_objects()), landing.task, work,
                                     {taken.branch, work.tip}, {target, work.base}));
    report.accepted = accepted;
    leave_out_private(report);
    return taker.publish(review::as_markdown(report));
}

Result<> publish_proposal(Taker& taker, const Landing& landing, const std::string& target, const Strings& accepted) {
    const auto published = publish_with_evidence(taker, landing, target, accepted);
    if (!published)
        return fail("{}. The work is safe on {}, and the same command goes on from there", published.error().message,
                    landing.taken.branch);
    const auto line = fmt::format("{} the pull request {}", published->is_new ? "opened" : "updated", published->url);
    landing.task.folder.log(EventKind::task, line);
    say(line);
    print(inert(published->url) + "\n");
    say(fmt::format("next: `berm rm {0}` once it is merged. After `berm resume {0}`, the same command updates it",
                    landing.task.name()));
    return {};
}

Result<> land_all(std::vector<Landing>& landings, Taker& taker) {
    std::vector<TakeOrder> orders;
    orders.reserve(landings.size());
    for (const auto& landing : landings) orders.push_back(landing.order.value());
    auto taken = taker.take(orders);
    if (!taken && taken.error().code == answer_is_no) return refuse("nothing was changed: {}", taken.error().message);
    for (std::size_t at = 0; auto& one : TRY(std::move(taken))) {
        auto& landing = landings.at(at++);
        landing.taken = std::move(one);
        if (!landing.taken.conflicts.empty()) return conflict_of(landing);
    }
    for (const auto& landing : landings) TRY(put_on_record(landing));
    return {};
}

void say_what_is_next(const Task& task) {
    const auto& name = task.name();
    if (task.is_beside) {
        say(fmt::format("{0} is still running. `berm apply {0}` takes what it does next", name));
    } else if (task.record.loop && !task.record.loop->is_finished()) {
        say(fmt::format("next: `berm resume {0}` goes on with the steps that are not done, or `berm rm {0}`", name));
    } else {
        say(fmt::format("next: `berm rm {}`", name));
    }
}

// What `merge` and `apply` share: finding the work, the refusals, the record and the report.
Result<int> take_task(const Arguments& arguments, const TakeWish& wish) {
    const auto as_merge = wish.into ? Taking::onto_new_branch : Taking::as_commits;
    const auto asked = wish.as_edits ? Taking::as_edits : as_merge;
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto& name = task.name();
    TRY(hold_unless_running(project, task));
    if (task.is_beside && asked != Taking::as_edits)
        return refuse("{0} is still running. `berm apply {0}` takes its work so far, and `berm stop {0}` ends it",
                      name);
    const auto turns = TRY(take_turns(project, task));
    const auto whole = TRY(work_of(project, task));
    auto added = TRY(added_work_of(task));
    std::vector<Landing> landings;
    if (whole.base != whole.tip) landings.push_back({project, task, whole});
    for (auto& part : added) {
        if (part.work.base != part.work.tip) landings.push_back({part.project, part.task, part.work});
    }
    if (landings.empty()) {
        if (task.record.loop && !task.record.loop->is_finished() && !task.is_beside)
            return refuse("no step of {0} is green, so there is nothing to take. `berm resume {0}` goes on with it",
                          name);
        if (asked != Taking::as_edits && TRY(merge_memory(project, task))) return 0;
        say(fmt::format("{} changed nothing, so there is nothing to take", name));
        return 0;
    }
    const Consent consent{TRY(accepted_kinds(arguments)), arguments.options.has(squash_option), confirm};
    for (const auto& landing : landings) TRY(refuse_unfit(landing));
    const auto taker = TRY(rig::is_laptops(project)) ? rig::taker_on_laptop(name.str())
                                                     : taker_here(name.str(), wish, project.store.scratch());
    const auto proposal = wish.proposal ? std::optional(TRY(prepare_proposal(landings.back(), *taker))) : std::nullopt;
    TRY(verify_snapshot({project, task, whole}, consent));
    for (auto& part : added) TRY(verify_snapshot({part.project, part.task, part.work}, consent));
    const auto accepted = TRY(pass_findings(project, task, whole, consent, asked, added));
    for (auto& landing : landings) {
        if (asked != Taking::onto_new_branch)
            landing.work = TRY(part_not_in_checkout(landing.project, landing.task.record, landing.whole));
        TRY(verify_landing(landing.project, landing.task, landing.work, accepted, asked, landing.earlier_tip));
        TRY(choose_what_to_take(landing, wish, consent.squashes));
    }
    TRY(land_all(landings, *taker));
    for (const auto& landing : landings) TRY(report(landing, asked, consent));
    if (asked != Taking::as_edits) TRY(merge_memory(project, task));
    if (proposal) TRY(publish_proposal(*taker, landings.front(), proposal->target_branch, accepted));
    if (!proposal) say_what_is_next(task);
    if (wish.message && std::ranges::none_of(landings, has_used_message))
        say("the message of -m was not used: it names a squash, or the commit of what a task left uncommitted");
    return 0;
}

Result<int> apply(const Arguments& arguments) {
    return take_task(arguments, {.as_edits = true});
}

Result<int> merge(const Arguments& arguments) {
    const auto wish = TRY(wish_to_merge(arguments.options));
    if (wish.message && trim(*wish.message).empty()) return fail("-m is empty. Give a message, or leave it out");
    return take_task(arguments, wish);
}

}  // namespace

Result<Strings> accepted_kinds(const Arguments& arguments) {
    const Strings known(review::kinds_of_review.begin(), review::kinds_of_review.end());
    Strings kinds;
    for (const auto& list : arguments.options.all(accept_option)) {
        for (const auto word : split(list, ',')) {
            const auto& kind = kinds.emplace_back(lower_case(trim(word)));
            if (!contains(known, kind))
                return fail("--accept: there is no kind '{}'. There are {}", word, join(known, ", "));
        }
    }
    return kinds;
}

Handlers take_handlers() {
    return {{"apply", apply}, {"merge", merge}};
}

}  // namespace berm::cli
