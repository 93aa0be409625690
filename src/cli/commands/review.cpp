// `review` and `scan`: what is risky in a task's work or in a folder, as text, JSON or a page.

#include <unistd.h>

#include "base/console.hpp"
#include "base/json.hpp"
#include "cli/tasks/loop_output.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/usage_json.hpp"
#include "commands/report_file.hpp"
#include "review/finding.hpp"
#include "review/finding_json.hpp"
#include "review/reviewer.hpp"
#include "task/result/summary.hpp"
#include "task/result/task_memory.hpp"
#include "task/store/attempts.hpp"
#include "task/store/evidence_json.hpp"
#include "task/store/spending.hpp"
#include "verdict/attempts/ranking.hpp"
#include "verdict/findings.hpp"
#include "verdict/loop/report.hpp"

namespace berm::cli {
namespace {

// A note with the lines that the task added and removed, which are safe to show.
struct ShownNote {
    std::string path;
    std::string_view kind;
    Strings lines;
};

// A model reads characters that a terminal does not draw.
std::string with_invisible_spelled(std::string_view line) {
    std::string shown;
    while (!line.empty()) {
        const auto character = line.substr(0, std::max<std::size_t>(utf8_length(line), 1));
        const std::uint32_t code = character.size() > 1 ? code_point(character) : 0;
        const bool is_invisible = (code >= 0x200b && code <= 0x200f) || (code >= 0x2060 && code <= 0x206f) ||
                                  (code >= 0xfe00 && code <= 0xfe0e) || code == 0xfeff || code >= 0xe0000;
        shown += is_invisible ? fmt::format("<U+{:04X}>", code) : std::string(character);
        line.remove_prefix(character.size());
    }
    return inert(shown);
}

Result<std::vector<ShownNote>> notes_to_show(const Project& project, const MemoryChange& memory) {
    std::vector<ShownNote> notes;
    for (const auto& note : memory.notes) {
        auto lines = TRY(changed_lines_of(project, note));
        std::ranges::transform(lines, lines.begin(), with_invisible_spelled);
        notes.push_back({note.path.str(), note.kind(), std::move(lines)});
    }
    for (const auto& path : memory.refused) notes.push_back({path, "refused"});
    return notes;
}

boost::json::array notes_to_json(const std::vector<ShownNote>& notes) {
    boost::json::array items;
    for (const auto& [path, kind, lines] : notes)
        items.push_back(boost::json::object{{"path", to_json(path)}, {"change", kind}, {"lines", to_json(lines)}});
    return items;
}

std::string notes_as_text(const std::string& folder, const std::vector<ShownNote>& notes) {
    if (notes.empty()) return "";
    auto text = fmt::format("\nThe agent's memory, which a merge writes to {}:\n", inert(folder));
    for (const auto& [path, kind, lines] : notes) {
        text += fmt::format("  {} {}{}\n", kind, with_invisible_spelled(path),
                            kind == "refused" ? ", as it is no Markdown note of up to 256K" : "");
        for (const auto& line : lines) text += "    " + line + "\n";
    }
    return text;
}

std::vector<review::PageFacts::Fact> facts_for_page(const TaskRecord& record, TaskState state, const Work& work) {
    std::vector<review::PageFacts::Fact> facts{
        {"State", state == TaskState::running ? "still running, so this is a snapshot" : describe_ending(record)},
        {"Sandbox", record.isolation},
        {"Network", describe_network(record)},
        {"Created", rfc3339(record.created).substr(0, 16).replace(10, 1, " ") + " UTC"},
        {"Start", work.base.brief()}};
    if (work.tip != work.base)
        facts.push_back({"Tip", work.tip.brief() + (work.tip == record.taken ? ", already taken" : "")});
    return facts;
}

std::vector<review::PageFacts::Step> steps_for_page(const TaskRecord& record, TaskState state, const Work& work) {
    const auto& name = record.name;
    std::vector<review::PageFacts::Step> steps;
    const auto step = [&](std::string_view verb, const char* purpose) {
        steps.push_back({fmt::format("berm {} {}", verb, name), purpose});
    };
    if (state == TaskState::running) {
        step("attach", "Watch it work");
        step("stop", "End it, and keep its work");
        return steps;
    }
    if (work.base != work.tip) step("merge", "Take the work, unless something holds it back");
    if (!record.loop || !record.loop->is_finished()) step("resume", "Let the task go on");
    step("rm", "Throw it away");
    return steps;
}

std::string spending_in(const Usage& usage) {
    return usage.requests == 0 ? "" : describe(usage);
}

Result<> write_review_page(const Project& project, Task& task, const Work& work, const review::Findings& findings,
                           const review::VerdictView& verdict, const std::vector<ShownNote>& notes,
                           const ReportFile& file) {
    const auto state = task.state();
    review::PageFacts facts{
        task.name().str(), shell_words(task.record.command),        facts_for_page(task.record, state, work), verdict,
        findings,          steps_for_page(task.record, state, work)};
    for (const auto& [path, kind, lines] : notes) {
        facts.facts.push_back({"Memory", fmt::format("{} {}", kind, path)});
        for (const auto& line : lines) facts.facts.push_back({"", line});
    }
    facts.spending = spending_in(TRY(ledger_in(task.folder.path())).usage);
    if (task.record.loop) facts.loop = TRY(report_on_loop(project, task, Patches::included));
    if (const auto attempts = TRY(read_attempts(task.folder.path())))
        facts.attempts = cells_of_attempts(TRY(stored_ranking(task.folder.path())).rows, attempts->chosen);
    const auto list_events = [&](const auto& take) {
        Plumbing plumbing;
        return for_each_event(task.folder.log_file(), [&](const LoggedEvent& event) {
            if (!facts.loop || !plumbing.has(event)) take(event);
        });
    };
    const auto page =
        TRY(review::render_page(facts, list_events, project.checkout_of(task.record), work, project.store.scratch()));
    return file.write(page);
}

review::VerdictView verdict_view(const Gates& gates, const Verification* found) {
    const std::string word(name_of(verdict_of(found)));
    if (found != nullptr)
        return {word, "in a clean room, " + found->explanation, found->output,
                describe_change(found->tests.value_or(Evidence{}))};
    if (!gates.verify_command()) return {word, "no verify command is set, so nothing has tested this work"};
    return {word, fmt::format("`{}` has not been run on this result", *gates.verify_command())};
}

std::string advice_on(const TaskName& name, bool has_changes, const review::Findings& findings,
                      const MemoryChange& memory) {
    if (!has_changes && !memory.notes.empty())
        return fmt::format("only the agent's memory has changed. `berm merge {}` takes that", name);
    if (!has_changes) return fmt::format("there is nothing to merge. `berm rm {}` removes the task", name);
    Strings kinds;
    for (const auto& finding : findings) {
        if (finding.holds_back() && !contains(kinds, finding.kind)) kinds.push_back(finding.kind);
    }
    if (kinds.empty())
        return fmt::format(
            "nothing holds it back, though a review knows only patterns. Next: `berm diff {0}`, then `berm merge {0}`",
            name);
    return fmt::format("held back. Read `berm diff {0}`; `berm merge {0} --accept {1}` takes it all the same", name,
                       join(kinds, ","));
}

Result<int> review_task(const Arguments& arguments) {
    const auto here = TRY(Project::here());
    auto task = TRY(task_to_look_at(here, arguments.task()));
    const auto project = TRY(here.with_temporary_objects());
    const auto work = TRY(work_to_look_at(project, task, arguments));
    const auto added = TRY(added_work_of(task));
    const auto gates = TRY(Gates::of(project, task.record));
    const auto findings = TRY(findings_on_all(project, task, gates, work, added));
    const auto* found = gates.verification_of(project.repository.git, task.record, work.tip);
    // Both are copies, since what follows reads the record afresh.
    const auto verdict = verdict_view(gates, found);
    const auto tests = evidence_to_json(found != nullptr ? found->tests : std::nullopt);
    const auto memory = memory_change_of(task.folder);
    const auto notes = TRY(notes_to_show(project, memory));
    if (const auto file = TRY(ReportFile::named_in(arguments.options, ReportFile::Kind::page))) {
        TRY(write_review_page(project, task, work, findings, verdict, notes, *file));
        say("wrote " + arguments.options.last(html_option).value_or(""));
    }
    const auto usage = TRY(ledger_in(task.folder.path())).usage;
    const auto loop =
        task.record.loop ? std::optional(TRY(report_on_loop(project, task, Patches::left_out))) : std::nullopt;
    if (arguments.options.has(json_option)) {
        print(json_line(boost::json::object{{"verdict", verdict.word},
                                            {"loop", loop ? loop_to_json(*loop) : Json()},
                                            {"usage", usage_to_json(usage)},
                                            {"tests", tests},
                                            {"findings", review::findings_as_json(findings)},
                                            {"memory", notes_to_json(notes)}}));
    } else {
        const auto files = TRY(stat_work(project.checkout_of(task.record), work, project.store.scratch()));
        if (loop) print(loop_as_text(*loop, spending_in(usage)));
        auto evidence = loop || usage.requests == 0 ? "" : fmt::format("used {}\n", describe(usage));
        for (const auto& line : TRY(describe_added(added))) evidence += inert(line) + "\n";
        if (task.record.users_rest && !task.record.taken_as)
            evidence +=
                fmt::format("it also commits work of yours, which `git log -p ..{}` shows\n", task.name().branch());
        for (const auto& line : verdict.evidence) evidence += inert(line) + "\n";
        print(fmt::format("{}: {}\n{}{}: {}\n{}{}", task.name(), summarize(files), evidence, verdict.word,
                          inert(verdict.explanation), findings.empty() ? "" : "\n",
                          review::findings_as_text(findings, wants_colour(STDOUT_FILENO))));
        print(notes_as_text(project.host.abbreviated(memory.on_host), notes));
        say(arguments.options.has(attempt_option)
                ? fmt::format("next: `berm diff {0} --attempt`; `berm resume {0}` goes on with it", task.name())
                : advice_on(task.name(), work.base != work.tip || has_work(added), findings, memory));
    }
    return std::ranges::any_of(findings, &review::Finding::holds_back) ? 1 : 0;
}

Result<int> scan_path(const Arguments& arguments) {
    const auto scan = TRY(review::scan_folder(arguments.task().value_or(".")));
    if (arguments.options.has(json_option)) {
        print(json_line(boost::json::object{{"findings", review::findings_as_json(scan.findings)},
                                            {"files", scan.files},
                                            {"caveat", review::what_a_scan_misses}}));
    } else {
        print(fmt::format("{}{}{}.\n{}\n", review::findings_as_text(scan.findings, wants_colour(STDOUT_FILENO)),
                          scan.findings.empty() ? "" : "\n", review::summarize(scan), review::what_a_scan_misses));
    }
    return std::ranges::any_of(scan.findings, &review::Finding::holds_back) ? 1 : 0;
}

}  // namespace

Handlers review_handlers() {
    return {{"review", review_task}, {"scan", scan_path}};
}

}  // namespace berm::cli
