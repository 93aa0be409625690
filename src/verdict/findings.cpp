#include "verdict/findings.hpp"

#include <unordered_set>

#include "git/checkout.hpp"
#include "git/merging.hpp"
#include "git/uncommitted.hpp"
#include "review/reviewer.hpp"
#include "task/launch/shell_line.hpp"
#include "task/result/summary.hpp"
#include "task/store/attempts.hpp"

namespace berm {
namespace {

using review::Findings;
using review::Severity;

constexpr std::size_t most_frozen_listed = 100;
constexpr std::size_t most_refusals_listed = 20;

// A finding that names no path.
review::Finding on_whole_work(std::string kind, Severity severity, std::string message) {
    return {std::move(kind), severity, {}, std::move(message)};
}

Result<Findings> frozen_findings(const Repository& repository, const Gates& gates, const Work& work,
                                 const Path& scratch) {
    Findings findings;
    for (const auto& path : TRY(gates.frozen_paths_in(repository, work, scratch)))
        findings.push_back({"frozen", Severity::block, path, "it is frozen"});
    if (const auto all = findings.size(); all > most_frozen_listed) {
        findings.resize(most_frozen_listed);
        findings.push_back(on_whole_work("frozen", Severity::block,
                                         fmt::format("{} more frozen paths are changed", all - most_frozen_listed)));
    }
    return findings;
}

Result<Findings> script_findings(const Git& git, const Gates& gates, const Work& work) {
    Findings findings;
    const auto judges = scripts_of_command(gates.verify_command().value_or(""));
    const auto prepares = scripts_of_command(gates.setup_command().value_or(""));
    if (judges.empty() && prepares.empty()) return findings;
    for (const auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (contains(judges, change.path))
            findings.push_back({"weakened-test", Severity::ask, change.path,
                                "the verify command runs this file, so the task could choose its own verdict"});
        if (contains(prepares, change.path))
            findings.push_back({"auto-run", Severity::ask, change.path, "the setup command runs this file"});
    }
    return findings;
}

Findings verdict_findings(const Task& task, const Gates& gates, const Work& work, const Verification* found) {
    if (!gates.verify_command()) return {};
    if (found == nullptr) {
        const bool has_lapsed = std::ranges::any_of(task.record.verifications,
                                                    [&](const Verification& one) { return one.commit == work.tip; });
        return {on_whole_work(
            "unverified", Severity::block,
            fmt::format("`{}` has not been run on this result{}. `berm verify {}` runs it", *gates.verify_command(),
                        has_lapsed ? " since its settings changed, or lost their trust" : "", task.name()))};
    }
    Findings findings;
    for (const auto& [fault, reason] : found->objections) {
        if (fault == Fault::unverified)
            return {on_whole_work("unverified", Severity::block, "in a clean room, " + found->explanation)};
        findings.push_back(on_whole_work(std::string(name_of(fault)), Severity::ask, reason));
    }
    // `berm verify` judges the files alone, and must not clear what the loop held back.
    if (const auto& loop = task.record.loop; loop && loop->half_done == found->tree && !found->is_proved)
        return {on_whole_work("unverified", Severity::block,
                              "the agent ended with an error, and no test proves the change")};
    if (!found->is_proved && work.base != work.tip)
        findings.push_back(on_whole_work("unproved", Severity::note, "no test is known to fail without this change"));
    if (found->tests && !found->tests->flaky.empty()) {
        findings.push_back(
            on_whole_work("flaky", Severity::note,
                          describe(found->tests->flaky, "both passed and failed", "both passed and failed")));
    }
    return findings;
}

Findings progress_findings(const TaskRecord& record) {
    std::string left;
    if (record.loop && !record.loop->is_finished()) {
        left = fmt::format("the loop has done {} of {}", record.loop->steps_done,
                           count_of(record.loop->steps.size(), "step"));
    } else if (!record.loop && record.ending != Ending::none && record.exit_code != 0) {
        left = fmt::format("the task {}, so its work may be half done", describe_ending(record));
    }
    return left.empty() ? Findings{} : Findings{on_whole_work("incomplete", Severity::note, left)};
}

review::ChangeRules rules_for_change(const Gates& gates, const Verification* found) {
    review::ChangeRules rules{.tests_are_frozen = gates.freezes_tests()};
    if (found == nullptr) return rules;
    rules.asks_of_changed_tests = found->has(Fault::changed_test);
    rules.rerun_files = found->rerun_files;
    if (!found->tests) return rules;
    rules.judged_tests = found->tests->changed.names;
    append(rules.judged_tests, found->tests->proved.names);
    return rules;
}

Result<Findings> log_findings(const Task& task) {
    Findings findings;
    std::unordered_set<std::string> seen;
    std::size_t refusals = 0;
    TRY(for_each_event(task.folder.log_file(), [&](const LoggedEvent& event) {
        const auto& [time, kind, subject, decision] = event;
        const bool is_refusal = decision == "deny" && (kind == "network" || kind == "command");
        if ((kind != "decoy" && !is_refusal) || !seen.insert(subject).second) return;
        if (kind == "decoy") {
            findings.push_back(on_whole_work("decoy", Severity::block, "the task " + subject));
        } else if (++refusals <= most_refusals_listed) {
            findings.push_back(on_whole_work("refused", Severity::note, subject));
        }
    }));
    if (refusals > most_refusals_listed)
        findings.push_back(
            on_whole_work("refused", Severity::note,
                          fmt::format("{} more: see `berm log {}`", refusals - most_refusals_listed, task.name())));
    return findings;
}

Result<Findings> rewritten_commits(const Git& git, const ObjectId& committed, const ObjectId& tip) {
    const auto head = TRY(find_commit(git, "HEAD"));
    if (!head || TRY(is_ancestor(git, committed, tip)) || !TRY(is_ancestor(git, committed, *head))) return Findings{};
    const auto listing =
        TRY(git.run({"rev-list", "--no-commit-header", "--format=%h %s", committed.str(), "^" + tip.str()}));
    const auto lines = split(listing, '\n');
    return Findings{
        on_whole_work("history", Severity::ask,
                      fmt::format("merging rewrites or drops {} of your branch: {}", count_of(lines.size(), "commit"),
                                  some_of({lines.begin(), lines.end()})))};
}

// Merged branches whose changes the work undoes. git would count those as merged, and no diff shows that they are gone.
Result<Findings> undone_merges(const Repository& repository, const Work& work) {
    const auto& git = repository.git;
    Strings arguments{"rev-list", "--boundary", work.tip.str(), "--not", work.base.str()};
    append(arguments, users_refs_arguments());
    const auto listing = TRY(git.run(arguments));
    Findings findings;
    for (const auto line : split(listing, '\n')) {
        if (!line.starts_with('-')) continue;
        const auto other = TRY(ObjectId::parse(line.substr(1)));
        const auto fork = TRY(merge_base(git, work.base, other));
        if (!fork || fork == other) continue;
        const auto files = TRY(make_commit(repository, {TRY(tree_of(git, work.tip)), fork}));
        const auto merged = TRY(merge_trees(repository, *fork, files, other));
        Strings undone;
        for (const auto& change : TRY(changes_between(git, files, merged.tree))) {
            if (!contains(merged.conflicts, change.path.str())) undone.push_back(change.path.str());
        }
        if (!undone.empty())
            findings.push_back(on_whole_work(
                "history", Severity::ask,
                fmt::format("it has {} in its history, but undoes its changes to {}", other.brief(), some_of(undone))));
    }
    return findings;
}

Result<Findings> removed_uncommitted_work(const Repository& repository, const TaskRecord& record,
                                          const ObjectId& committed, const Work& work, const Path& scratch) {
    const auto& git = repository.git;
    Findings findings;
    if (committed == work.base) return findings;
    const auto by_path = [&](const ObjectId& from, const ObjectId& to) -> Result<std::map<Path, Change>> {
        std::map<Path, Change> found;
        for (auto& change : TRY(changes_between(git, from, to))) found.emplace(change.path, change);
        return found;
    };
    const auto blob_of = [](const Change& change) {
        return change.kind == 'D' || change.mode == gitlink_mode ? "" : change.object;
    };
    const auto users = TRY(by_path(committed, work.base));
    const auto before = TRY(by_path(work.base, committed));
    auto tasks = TRY(by_path(record.taken.value_or(work.base), work.tip));
    std::erase_if(tasks, [&](const auto& change) { return !users.contains(change.first); });
    if (tasks.empty()) return findings;
    const auto checkout = TRY(inspect_checkout(repository));
    for (const auto& [path, change] : tasks) {
        if (!contains(checkout.edited, path) && !contains(checkout.staged, path)) continue;
        const Strings versions{blob_of(before.at(path)), blob_of(users.at(path)), blob_of(change)};
        if (change.kind == 'D' || versions[2] == versions[0] ||
            !TRY(review::find_kept_line(repository, versions, scratch)))
            findings.push_back({"uncommitted", Severity::ask, path, "it removes your uncommitted work"});
    }
    return findings;
}

// What a merge would take from the user that the diff does not make plain: commits of their branch, changes of a branch
// that the work claims to have merged, and their uncommitted work.
Result<Findings> history_findings(const Project& project, const TaskRecord& record, const Work& work) {
    if (work.base == work.tip) return Findings{};
    const auto& repository = project.repository;
    const auto committed = TRY(committed_part_of(repository.git, work.base));
    auto findings = TRY(rewritten_commits(repository.git, committed, work.tip));
    append(findings, TRY(undone_merges(repository, work)));
    append(findings, TRY(removed_uncommitted_work(repository, record, committed, work, project.store.scratch())));
    return findings;
}

}  // namespace

Result<Findings> findings_on(const Project& project, const Task& task, const Gates& gates, const Work& work) {
    const auto repository = project.checkout_of(task.record);
    const auto scratch = project.store.scratch();
    auto findings = TRY(frozen_findings(repository, gates, work, scratch));
    const auto* found = gates.verification_of(repository.git, task.record, work.tip);
    append(findings, TRY(review::findings_in(repository, work, scratch, rules_for_change(gates, found))));
    auto scripts = TRY(script_findings(repository.git, gates, work));
    std::erase_if(scripts, [&](const review::Finding& script) {
        return std::ranges::any_of(findings,
                                   [&](const auto& one) { return one.kind == "frozen" && one.path == script.path; });
    });
    append(findings, scripts);
    append(findings, TRY(history_findings(project, task.record, work)));
    append(findings, verdict_findings(task, gates, work, found));
    if (work.base != work.tip) append(findings, progress_findings(task.record));
    if (!is_part(task)) append(findings, TRY(log_findings(task)));
    for (const auto& attempt : TRY(attempts_behind(task))) append(findings, TRY(log_findings(attempt.task)));
    for (const auto& server : task.record.network_paths) {
        findings.push_back(on_whole_work(
            "network-path", Severity::note,
            fmt::format("the task had the MCP server {}, through which outside text could steer it", server)));
    }
    review::put_risky_first(findings);
    return findings;
}

Result<Findings> findings_on_all(const Project& project, const Task& task, const Gates& gates, const Work& work,
                                 const std::vector<PartWork>& added) {
    auto findings = TRY(findings_on(project, task, gates, work));
    for (const auto& part : added) {
        const auto& record = part.task.record;
        for (auto& found : TRY(findings_on(part.project, part.task, TRY(Gates::of(part.project, record)), part.work))) {
            if (found.path.empty()) found.message = fmt::format("in {}: {}", record.checkout, found.message);
            if (!found.path.empty()) found.path = record.checkout / found.path;
            findings.push_back(std::move(found));
        }
    }
    review::put_risky_first(findings);
    return findings;
}

}  // namespace berm
