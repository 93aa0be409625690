#include "helpers/review/change/examiner.hpp"

#include <unordered_set>

#include "helpers/review/auto_run.hpp"
#include "helpers/review/change/document.hpp"
#include "helpers/review/change/secrets.hpp"
#include "helpers/review/change/test_settings.hpp"
#include "helpers/review/hidden_text.hpp"

namespace berm::review::change {
namespace {

constexpr std::size_t most_shown_alike = 20;
constexpr std::size_t most_outlined_in_all = 500'000;

using Verdict = std::optional<Finding>;

Verdict check_read(const FileChange& file) {
    if (!file.after.is_read || !file.before.is_read) {
        // Nothing of a deleted picture or data set needs reading.
        const bool is_harmless = !file.after.exists() && !named("tests").is_in(file.path);
        return Finding{"unread", is_harmless ? Severity::note : Severity::ask, file.path,
                       "it is too large, or past the limit on one review, so only its name was checked"};
    }
    if (!file.before.outline.is_cut_short && !file.after.outline.is_cut_short) return std::nullopt;
    return Finding{"unread", Severity::ask, file.path, "it has too many tests or assertions to compare"};
}

Verdict check_name(const FileChange& file) {
    const auto& name = file.path.str();
    if (file.before.exists()) return std::nullopt;
    if (const auto hidden = hidden_text_in(name))
        return Finding{"hidden-text", Severity::ask, file.path, "its name has " + *hidden};
    if (inert(name) == name) return std::nullopt;
    const bool has_control = std::ranges::any_of(name, [](unsigned char byte) { return byte < ' '; });
    return Finding{"hidden-text", has_control ? Severity::ask : Severity::note, file.path,
                   has_control ? "its name has a control character" : "its name is not plain UTF-8"};
}

// Empty for a link that stays among the project's files.
std::string_view danger_of_link(const Path& path, std::string_view target) {
    if (target.starts_with('/')) return "out of the project";
    auto depth = std::ranges::count(path.str(), '/');
    bool has_descended = false;
    for (const auto part : split(target, '/')) {
        if (lower_case(part) == ".git") return "into git's own folder";
        if (part == ".." && has_descended) return "back through a folder that may itself be a link";
        if (part == ".." && --depth < 0) return "out of the project";
        has_descended = has_descended || (part != ".." && part != ".");
    }
    // With `.claude -> notes`, no rule would know notes/settings.json for what it is.
    return path.name().starts_with('.') ? "where tools look for their settings" : "";
}

Verdict check_link(const FileChange& file) {
    if (file.after.kind != FileKind::link) return std::nullopt;
    const auto danger = danger_of_link(file.path, file.after.text);
    return Finding{
        "link", danger.empty() ? Severity::note : Severity::ask, file.path,
        fmt::format("a link{}{}, to {}", danger.empty() ? "" : " ", danger, masked(file.after.text).substr(0, 200))};
}

Verdict check_binary(const FileChange& file) {
    const auto& text = file.after.text;
    if (!is_binary(text)) return std::nullopt;
    const bool is_program = named("program_bytes").is_in(std::string_view(text).substr(0, 16));
    const bool is_harmless = file.is_moved || (!is_program && named("media").is_in(file.path));
    return Finding{"binary", is_harmless ? Severity::note : Severity::ask, file.path,
                   fmt::format("{} is {}, and no diff shows what it holds",
                               is_program ? "a compiled program" : "a binary file", file.what_happened())};
}

Verdict check_executable(const FileChange& file) {
    if (file.after.kind != FileKind::executable || file.before.kind == FileKind::executable || file.is_moved)
        return std::nullopt;
    if (file.after.text.starts_with("#!"))
        return Finding{"executable", Severity::note, file.path, "an executable script"};
    return Finding{"executable", Severity::ask, file.path, "it is made executable, and is not a script"};
}

Verdict check_auto_run(const FileChange& file) {
    using By = AutoRun::By;
    const auto run = runs_by_itself(file.path);
    if (!run) return std::nullopt;
    // These files hold an agent's restrictions, so deleting one loosens as much as editing it.
    const bool governs = run->by == By::berm || run->by == By::agent_settings;
    const auto usual = file.after.exists() ? Severity::ask : Severity::note;
    return Finding{"auto-run", governs ? Severity::block : usual, file.path,
                   fmt::format("{}: {}", file.what_happened(), run->words)};
}

Verdict check_install_scripts(const FileChange& file) {
    if (file.path.name() != "package.json") return std::nullopt;
    const auto before = parse_document(Format::json, file.before.text).value_or(Document{});
    const auto after = parse_document(Format::json, file.after.text).value_or(Document{});
    Strings changed;
    for (const auto name : npm_lifecycle_scripts) {
        const Key key{"scripts", std::string(name)};
        if (after.contains(key) && values_at(after, key) != values_at(before, key)) changed.emplace_back(name);
    }
    if (changed.empty()) return std::nullopt;
    return Finding{"auto-run", Severity::ask, file.path,
                   "sets a script that the package manager runs by itself: " + some_of(changed)};
}

// Reports the first new line whose hidden text looks deliberate, or else the first with any hidden text.
Verdict check_hidden_text(const FileChange& file) {
    const std::string_view text = file.after.text;
    if (is_binary(text) && !named("source").is_in(file.path)) return std::nullopt;
    const auto old_lines = split(file.before.text, '\n');
    const std::unordered_set<std::string_view> known(old_lines.begin(), old_lines.end());
    LineCounter lines(text);
    Verdict found;
    for (const auto line : split(text, '\n')) {
        const auto hidden = known.contains(line) ? std::nullopt : find_hidden_text(line);
        if (!hidden || (found && !hidden->looks_deliberate)) continue;
        const bool holds_back = hidden->looks_deliberate && !file.is_moved;
        found = {"hidden-text", holds_back ? Severity::ask : Severity::note, file.path,
                 hidden_text_in(masked(line)).value_or("hidden text"), lines.line_at(line.data() - text.data())};
        if (hidden->looks_deliberate) break;
    }
    return found;
}

Verdict check_test_settings(const FileChange& file, bool are_frozen) {
    if (!has_test_settings(file.path)) return std::nullopt;
    const bool is_unknown = !file.before.is_read || !file.after.is_read || file.after.kind == FileKind::link;
    if (!is_unknown && !test_settings_differ(file.path, file.before.text, file.after.text)) return std::nullopt;
    if (are_frozen) return Finding{"frozen", Severity::block, file.path, "its test settings are frozen"};
    // A new package brings its own test settings, and leaves the tests that were there alone.
    const bool is_kept = file.before.exists() && file.after.exists();
    return Finding{"weakened-test", is_kept || file.path.parent().empty() ? Severity::ask : Severity::note, file.path,
                   "changes how the tests are run"};
}

}  // namespace

void Examiner::examine(const FileChange& file) {
    for (const auto check : {check_read, check_name, check_link, check_binary, check_executable, check_auto_run,
                             check_install_scripts, check_hidden_text}) {
        if (auto finding = check(file)) findings_.push_back(std::move(*finding));
    }
    if (auto finding = check_test_settings(file, given_.tests_are_frozen)) findings_.push_back(std::move(*finding));
    rules_.add(file);
    std::size_t outlined = 0;
    for (const auto* outline : {&file.before.outline, &file.after.outline})
        outlined += outline->tests.size() + outline->assertions.size();
    if (outlined == 0) return;
    outlined_ += outlined;
    if (outlined_ <= most_outlined_in_all) return tests_.add(file);
    findings_.push_back({"unread", Severity::ask, file.path, "the change has too many tests to compare"});
}

Findings Examiner::finish() const {
    auto findings = findings_;
    append(findings, tests_.settle(given_));
    append(findings, rules_.settle(tests_.heirs(), given_.asks_of_changed_tests));
    return findings;
}

Findings fit_to_show(Findings findings) {
    const auto rank = [](const Finding& finding) {
        return std::pair(finding.severity, std::ranges::find(kinds_of_review, finding.kind));
    };
    std::ranges::sort(findings, {}, [&](const Finding& one) {
        return std::pair(rank(one), std::tie(one.path, one.line, one.message));
    });
    Findings shown;
    for (auto first = findings.begin(); first != findings.end();) {
        const auto last = std::ranges::upper_bound(first, findings.end(), rank(*first), {}, rank);
        const auto rest = first + std::min<std::ptrdiff_t>(last - first, most_shown_alike);
        shown.insert(shown.end(), first, rest);
        Strings places;
        std::transform(rest, last, std::back_inserter(places), std::mem_fn(&Finding::place));
        if (!places.empty()) {
            shown.push_back({first->kind,
                             first->severity,
                             {},
                             fmt::format("{} more of this kind, in {}", places.size(), some_of(places))});
        }
        first = last;
    }
    for (auto& finding : shown) finding.message = masked(finding.message);
    return shown;
}

}  // namespace berm::review::change
