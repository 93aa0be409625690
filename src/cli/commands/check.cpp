// `check`: the verdict and the findings on a branch or a pull request, for a terminal and for CI.

#include <unistd.h>

#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "commands/report_file.hpp"
#include "git/remote.hpp"
#include "review/finding_json.hpp"
#include "task/launch/headless.hpp"
#include "task/store/evidence_json.hpp"
#include "verdict/branch_check.hpp"
#include "verdict/gate.hpp"

namespace berm::cli {
namespace {

Result<review::Report::Side> branch_to_check(const Repository& repository, const Arguments& arguments) {
    const auto& word = arguments.operand;
    const auto named = arguments.options.last(check_remote_option);
    if (const auto number = pull_request_number(word)) {
        const auto remote = TRY(Remote::to_fetch_from(repository, named));
        say(fmt::format("fetching pull request {} from {}", *number, remote.address()));
        return review::Report::Side{fmt::format("pull request {}", *number), TRY(remote.fetch_pull_request(*number))};
    }
    if (named) return fail("--remote is for a pull request's number. Name a remote's branch as {}/BRANCH", *named);
    // A laptop has fetched its pull request already.
    const auto name = word.starts_with("refs/berm-pulls/") ? "pull request " + Path(word).name() : word;
    if (const auto commit = TRY(find_commit(repository.git, word))) return review::Report::Side{name, *commit};
    return fail(
        "'{}' names no commit of this repository. Give a pull request's number, a branch, or origin/BRANCH after `git "
        "fetch`",
        without_credentials(word));
}

Result<review::Report::Side> base_of_check(const Repository& repository, const Arguments& arguments) {
    const auto named = arguments.options.last(check_base_option);
    const auto commit = TRY(commit_named(repository, "--base", named.value_or("HEAD")));
    const auto branch = TRY(upstream_of_checkout(repository)).local_branch;
    return review::Report::Side{named.value_or(branch.empty() ? "HEAD" : branch), commit};
}

void print_check_as_json(const BranchCheck& checked) {
    const auto& report = checked.report;
    print(json_line(boost::json::object{{"verdict", report.verdict},
                                        {"commit", report.change.commit.str()},
                                        {"base", report.base.commit.str()},
                                        {"explanation", to_json(report.explanation)},
                                        {"output", to_json(report.output)},
                                        {"conflicts", to_json(checked.conflicts)},
                                        {"tests", evidence_to_json(checked.tests)},
                                        {"findings", review::findings_as_json(report.findings)}}));
}

void print_check_as_text(const review::Report& report) {
    // A terminal has seen the output as it came.
    if (!progress_lines()) say_last_lines(report.output);
    auto text = fmt::format("{}: {}\n", inert(report.change.name), report.size);
    for (const auto& line : report.evidence) text += inert(line) + "\n";
    print(fmt::format("{}{}: {}\n{}{}", text, report.verdict, inert(report.explanation),
                      report.findings.empty() ? "" : "\n",
                      review::findings_as_text(report.findings, wants_colour(STDOUT_FILENO))));
    const auto kinds = report.standing();
    say(fmt::format("{}. `git diff {}...{}` shows the change",
                    kinds.empty() ? "nothing holds it back, though a review knows only patterns"
                                  : "held back by " + join(kinds, ", "),
                    report.base.commit.brief(), report.change.commit.brief()));
}

Result<int> check_ref(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto accepted = with_implied_kinds(TRY(accepted_kinds(arguments)));
    const auto markdown = TRY(ReportFile::named_in(arguments.options, ReportFile::Kind::markdown));
    const auto sarif = TRY(ReportFile::named_in(arguments.options, ReportFile::Kind::sarif));
    const auto base = TRY(base_of_check(project.repository, arguments));
    const auto branch = TRY(branch_to_check(project.repository, arguments));
    auto checked = TRY(check_branch(project, branch, base, arguments.sandbox));
    auto& report = checked.report;
    report.accepted = accepted;
    if (markdown) TRY(markdown->write(review::as_markdown(report)));
    if (sarif) TRY(sarif->write(review::as_sarif(report)));
    arguments.options.has(json_option) ? print_check_as_json(checked) : print_check_as_text(report);
    return report.standing().empty() ? 0 : 1;
}

}  // namespace

Handlers check_handlers() {
    return {{"check", check_ref}};
}

}  // namespace berm::cli
