#include "verdict/reporting.hpp"

#include "git/diff.hpp"
#include "verdict/findings.hpp"

namespace berm {

Result<review::Report> report_on_work(const Project& project, const Task& task, const Work& work,
                                      const review::Report::Side& change, const review::Report::Side& base) {
    const auto gates = TRY(Gates::of(project, task.record));
    const auto* found = gates.verification_of(project.repository.git, task.record, work.tip);
    review::Report report{change, base};
    report.size = summarize(TRY(stat_work(project.checkout_of(task.record), work, project.store.scratch())));
    report.verdict = name_of(verdict_of(found));
    report.findings = TRY(findings_on(project, task, gates, work));
    if (found == nullptr) {
        report.explanation = gates.verify_command() ? "the verify command has not been run on this commit"
                                                    : "no verify command is set, so nothing has tested this work";
        return report;
    }
    report.explanation = "in a clean room, " + found->explanation;
    report.evidence = describe_change(found->tests.value_or(Evidence{}));
    if (!found->passed()) report.output = found->output;
    return report;
}

}  // namespace berm
