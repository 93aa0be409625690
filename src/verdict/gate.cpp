#include "verdict/gate.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/merging.hpp"
#include "git/snapshot.hpp"
#include "verdict/findings.hpp"
#include "verdict/verify.hpp"

namespace berm {
namespace {

constexpr std::array kinds_of_verdict{"unverified", "changed-test", "already-failing"};

// The state that the work would be joined with: HEAD, or the checkout's files where uncommitted work matters to it.
Result<std::optional<ObjectId>> landing_ground(const Project& project, const Work& work, Taking asked) {
    const auto& repository = project.repository;
    auto checkout = TRY(inspect_checkout(repository));
    if (asked == Taking::onto_new_branch) return checkout.head;
    leave_out_secrets(repository.top, checkout);
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    const auto present = TRY(snapshot_checkout(repository, checkout, scratch.path() / "index")).commit;
    if (asked == Taking::as_edits || !checkout.head || !TRY(is_ancestor(repository.git, work.base, *checkout.head)))
        return std::optional(present);
    std::set<Path> uncommitted;
    for (const auto& change : TRY(changes_between(repository.git, *checkout.head, present)))
        uncommitted.insert(change.path);
    const auto touches = [&](const Change& change) { return uncommitted.contains(change.path); };
    return std::ranges::any_of(TRY(changes_between(repository.git, work.base, work.tip)), touches) ? present
                                                                                                   : checkout.head;
}

}  // namespace

Strings with_implied_kinds(Strings accepted) {
    if (contains(accepted, "unverified"))
        accepted.insert(accepted.end(), kinds_of_verdict.begin(), kinds_of_verdict.end());
    return accepted;
}

Result<Strings> pass_findings(const Project& project, const Task& task, const Work& work, const Consent& consent,
                              Taking asked, const std::vector<PartWork>& added) {
    auto accepted = consent.accepted;
    // A worktree is where a failing result gets mended.
    if (asked == Taking::as_worktree) accepted.emplace_back("unverified");
    accepted = with_implied_kinds(std::move(accepted));
    auto findings = TRY(findings_on_all(project, task, TRY(Gates::of(project, task.record)), work, added));
    for (const auto& finding : findings) {
        if (finding.kind == "network-path") say(finding.message);
    }
    const bool moves_head = asked == Taking::as_commits && !consent.squashes;
    const bool writes_files = asked == Taking::as_commits || asked == Taking::as_edits;
    std::erase_if(findings, [&](const review::Finding& finding) {
        return !finding.holds_back() || (finding.kind == "uncommitted" && !writes_files) ||
               (finding.kind == "history" && !moves_head && asked != Taking::onto_new_branch);
    });
    std::set<std::string> passed;
    Strings standing;
    for (const auto& finding : findings) {
        passed.insert(finding.kind);
        if (!contains(accepted, finding.kind) && !contains(standing, finding.kind)) standing.push_back(finding.kind);
    }
    std::erase_if(findings, [&](const review::Finding& finding) { return contains(accepted, finding.kind); });
    const auto text = review::findings_as_text(findings, false);
    for (const auto line : split(text, '\n')) say(line);
    const bool may_ask = !findings.empty() && findings.front().severity == review::Severity::ask;
    if (!findings.empty() &&
        !(may_ask && consent.confirm(fmt::format("Take the work of {} with these?", task.name())))) {
        auto needed = consent.accepted;
        append(needed, standing);
        return refuse(
            "nothing was changed: {0} is held back. Read `berm diff {0}`; `--accept {1}` takes it all the same",
            task.name(), join(needed, ","));
    }
    if (asked == Taking::as_worktree)
        std::erase_if(passed, [&](const std::string& kind) { return contains(kinds_of_verdict, kind); });
    if (!passed.empty())
        task.folder.log(EventKind::approval, "the user accepted " + join({passed.begin(), passed.end()}, ", "),
                        Decision::allow);
    append(accepted, standing);
    return accepted;
}

Result<> verify_landing(const Project& users, Task& task, const Work& work, const Strings& accepted, Taking asked,
                        const std::optional<ObjectId>& onto) {
    const auto project = TRY(users.with_temporary_objects());
    const auto gates = TRY(Gates::of(project, task.record));
    const bool needs_verdict = gates.verify_command() && !contains(accepted, "unverified");
    if (!needs_verdict && !gates.freezes_anything()) return {};
    const auto& repository = project.repository;
    std::optional<ObjectId> verified;
    // The checkout may move again while a verification runs.
    for (int tries = 0; tries < 3; ++tries) {
        const auto ground = onto ? onto : TRY(landing_ground(project, work, asked));
        if (!ground) return {};
        const auto merged = TRY(merge_trees(repository, work.base, *ground, work.tip));
        // A conflict, or a merge that changes nothing, is reported when the work is taken.
        if (!merged.conflicts.empty() || merged.tree == TRY(tree_of(repository.git, *ground))) return {};
        const auto landing = TRY(make_commit(repository, {merged.tree, ground, "The work as it would be merged",
                                                          TRY(fixed_authorship(repository.git, ground))}));
        // A merge follows renames, so it can change a path that the task never touched.
        const auto frozen = TRY(gates.frozen_paths_in(repository, {*ground, landing}, project.store.scratch()));
        if (!frozen.empty() && !contains(accepted, "frozen")) {
            return refuse(
                "nothing was changed: joined with your checkout, {} changes what is frozen: {}. `--accept frozen` "
                "takes it all the same",
                task.name(), some_of(names_of(frozen)));
        }
        if (!needs_verdict) return {};
        // A verdict on record may have been reached with those files put back.
        const bool thaws = !TRY(gates.all_frozen_in(repository, {*ground, landing}, project.store.scratch())).empty();
        const auto* known = gates.verification_of(repository.git, task.record, landing);
        if ((!thaws || verified == landing) && known != nullptr && known->passes_with(accepted)) return {};
        say(fmt::format("what would land is not what was verified, since {} {}. Verifying that",
                        thaws ? "it has the changes to frozen files of" : "the checkout differs from the start of",
                        task.name()));
        const auto found = TRY(verify_held(project, task, {.work = {*ground, landing}, .frozen_as_in = landing}));
        verified = landing;
        say_end_of(found);
        if (!found.passes_with(accepted)) {
            const auto stands = std::ranges::find_if(
                found.objections, [&](const Objection& one) { return !contains(accepted, name_of(one.fault)); });
            return refuse(
                "nothing was changed: joined with your checkout, {1}. `berm resume {0} --onto HEAD` brings the task up "
                "to date; `--accept {2}` takes it all the same",
                task.name(), found.explanation, name_of(stands->fault));
        }
        say(found.explanation);
    }
    return refuse("nothing was changed: the checkout kept changing while it was verified. Try again when it is still");
}

}  // namespace berm
