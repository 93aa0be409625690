#include "helpers/review/change/examiner.hpp"

#include "helpers/review/change/file_checks.hpp"
#include "helpers/review/change/secrets.hpp"
#include "helpers/review/change/test_settings.hpp"

namespace berm::review::change {
namespace {

constexpr std::size_t most_shown_alike = 20;
constexpr std::size_t most_outlined_in_all = 500'000;

std::optional<Finding> check_test_settings(const FileChange& file, bool are_frozen) {
    if (!has_test_settings(file.path)) return std::nullopt;
    const bool is_unknown = !file.before.is_read || !file.after.is_read || file.after.kind == FileKind::link;
    if (!is_unknown && !test_settings_differ(file.path, file.before.text, file.after.text)) return std::nullopt;
    if (are_frozen) return Finding{"frozen", Severity::block, file.path, "its test settings are frozen"};
    // A new package brings its own, and leaves the tests that were there alone.
    const bool is_kept = file.before.exists() && file.after.exists();
    return Finding{"weakened-test", is_kept || file.path.parent().empty() ? Severity::ask : Severity::note, file.path,
                   "changes how the tests are run"};
}

}  // namespace

void Examiner::examine(const FileChange& file) {
    append(findings_, check_file(file));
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
