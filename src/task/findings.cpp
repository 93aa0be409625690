#include "task/findings.hpp"

#include <unordered_set>

#include "review/change/change.hpp"
#include "task/shell_line.hpp"

namespace berm {
namespace {

using review::Findings;
using review::Severity;

constexpr std::size_t most_frozen_listed = 100;
constexpr std::size_t most_refusals_listed = 20;

Result<Findings> frozen_findings(const Repository& repository, const Gates& gates, const Work& work,
                                 const Path& scratch) {
    Findings findings;
    for (const auto& path : TRY(gates.frozen_paths_in(repository, work, scratch)))
        findings.push_back({"frozen", Severity::block, path, "it is frozen"});
    if (const auto all = findings.size(); all > most_frozen_listed) {
        findings.resize(most_frozen_listed);
        findings.push_back(
            {"frozen", Severity::block, {}, fmt::format("{} more frozen paths are changed", all - most_frozen_listed)});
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

Findings verdict_findings(const Repository& repository, const Task& task, const Gates& gates, const Work& work) {
    const auto* found = gates.verification_of(repository.git, task.record, work.tip);
    if (!gates.verify_command() || (found != nullptr && found->passed())) return {};
    if (found != nullptr) return {{"unverified", Severity::block, {}, "in a clean room, " + found->explanation}};
    return {{"unverified",
             Severity::block,
             {},
             fmt::format("`{}` has not been run on this result. `berm verify {}` runs it", *gates.verify_command(),
                         task.name())}};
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
            findings.push_back({"decoy", Severity::block, {}, "the task " + subject});
        } else if (++refusals <= most_refusals_listed) {
            findings.push_back({"refused", Severity::note, {}, subject});
        }
    }));
    if (refusals > most_refusals_listed)
        findings.push_back({"refused",
                            Severity::note,
                            {},
                            fmt::format("{} more: see `berm log {}`", refusals - most_refusals_listed, task.name())});
    return findings;
}

}  // namespace

Result<Findings> findings_on(const Project& project, const Task& task, const Gates& gates, const Work& work) {
    const auto repository = project.checkout_of(task.record);
    const auto scratch = project.store.scratch();
    auto findings = TRY(frozen_findings(repository, gates, work, scratch));
    append(findings, TRY(review::findings_in(repository, work, scratch, {.tests_are_frozen = gates.freezes_tests()})));
    auto scripts = TRY(script_findings(repository.git, gates, work));
    std::erase_if(scripts, [&](const review::Finding& script) {
        return std::ranges::any_of(findings,
                                   [&](const auto& one) { return one.kind == "frozen" && one.path == script.path; });
    });
    append(findings, scripts);
    append(findings, verdict_findings(repository, task, gates, work));
    append(findings, TRY(log_findings(task)));
    for (const auto& server : task.record.network_paths) {
        findings.push_back(
            {"network-path",
             Severity::note,
             {},
             fmt::format("the task had the MCP server {}, through which outside text could steer it", server)});
    }
    review::put_risky_first(findings);
    return findings;
}

}  // namespace berm
