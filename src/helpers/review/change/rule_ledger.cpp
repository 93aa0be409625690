#include "helpers/review/change/rule_ledger.hpp"

#include "helpers/review/change/document.hpp"
#include "helpers/review/change/secrets.hpp"

namespace berm::review::change {
namespace {

using Hit = RuleLedger::Hit;
using View = Rule::View;
using When = Rule::When;

constexpr std::size_t most_hits_in_file = 100'000;
constexpr std::size_t most_hits_kept = 500'000;
constexpr std::size_t largest_settings = 16U << 20U;

// "table.key = value", once for each value of a list. The number of a list's item is "#", since items shift.
std::optional<std::string> settings_lines(const Path& path, std::string_view text) {
    const auto other_format = named("toml").is_in(path) ? Format::toml : Format::ini;
    const auto document = parse_document(named("json").is_in(path) ? Format::json : other_format, text);
    if (!document) return std::nullopt;
    std::string lines;
    for (const auto& [key, values] : *document) {
        auto parts = key;
        std::ranges::replace_if(parts, [](const std::string& part) { return parse_unsigned(part).has_value(); }, "#");
        const auto name = join(parts, ".");
        for (const auto& value : values.empty() ? Strings{""} : values) {
            auto line = fmt::format("{} = {}", name, value);
            std::ranges::replace(line, '\n', ' ');
            lines += line + "\n";
            if (lines.size() > largest_settings) return std::nullopt;
        }
    }
    return lines;
}

// Searches one version of a file.
class Reading {
public:
    Reading(const Path& path, const Version& version) : path_(path), version_(version) {}

    // Hits whose test is not among `old_tests` are marked.
    std::vector<Hit> hits_of(const Rule& rule, const std::set<std::string>& old_tests = {}) {
        const auto text = view(rule.view);
        const std::string_view shown = rule.view == View::code ? version_.lexed.uncommented : text;
        LineCounter lines(version_.text);
        std::vector<Hit> hits;
        std::set<std::string> distinct;
        Search search(rule.match, text);
        for (auto match = search.next(0); match && hits.size() < most_hits_in_file; match = search.next(match->end)) {
            if (rule.unless.is_in(line_around(shown, match->begin))) continue;
            Hit hit{identity_of(rule, *match, shown), std::string(match->subject)};
            if (rule.when == When::first && !distinct.insert(hit.identity).second) continue;
            if (rule.view != View::settings) hit.line = lines.line_at(match->begin);
            if (rule.in_new_tests != rule.severity) hit.new_test = new_test_at(match->begin, old_tests);
            hits.push_back(std::move(hit));
        }
        if (hits.size() == most_hits_in_file || search.gave_up()) is_cut_short_ = true;
        return hits;
    }

    [[nodiscard]] bool is_broken() const { return is_broken_; }
    [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

private:
    std::string_view view(View which) {
        if (which == View::text) return version_.text;
        if (which != View::settings) return which == View::code ? version_.lexed.code : version_.lexed.uncommented;
        if (!settings_) {
            settings_ = settings_lines(path_, version_.text);
            is_broken_ = !settings_;
            if (is_broken_) settings_.emplace();
        }
        return *settings_;
    }

    static std::string identity_of(const Rule& rule, const Match& match, std::string_view text) {
        if (rule.when == When::first) return lower_case(match.subject);
        if (rule.view == View::settings || !rule.movable)
            return std::string(trim(text.substr(match.begin, match.end - match.begin)));
        const auto line = trim(line_around(text, match.begin));
        if (!line.starts_with('@') && !line.starts_with("#[")) return without_layout(line);
        // A decorator that moves to another function is a new one.
        const auto owner = named("declaration").find(text.substr(match.begin, 2000));
        return without_layout(text.substr(match.begin, match.end - match.begin)) +
               std::string(owner ? owner->subject : "");
    }

    [[nodiscard]] std::optional<std::string> new_test_at(std::size_t offset,
                                                         const std::set<std::string>& old_tests) const {
        const auto& tests = version_.outline.tests;
        if (old_tests.empty() && !tests.empty()) return "";
        const auto next = std::ranges::upper_bound(tests, offset, {}, &TestCase::begin);
        if (next == tests.begin()) return std::nullopt;
        const auto& test = *std::prev(next);
        return offset < test.end && !old_tests.contains(test.name) ? std::optional(test.name) : std::nullopt;
    }

    const Path& path_;
    const Version& version_;
    std::optional<std::string> settings_;
    bool is_broken_ = false;
    bool is_cut_short_ = false;
};

bool applies(const Rule& rule, const FileChange& file) {
    if (rule.only == Rule::Only::new_file && file.before.exists()) return false;
    if (rule.only == Rule::Only::kept_file && !(file.before.exists() && file.after.exists())) return false;
    return rule.covers(file.path);
}

std::string filled(std::string say, std::string_view blank) {
    const auto at = say.find("{}");
    return at == std::string::npos ? say : say.replace(at, 2, blank);
}

Finding finding_of(const Rule& rule, const Path& path, const std::vector<Hit>& hits, const Heirs& heirs) {
    constexpr std::size_t most_quoted = 100;
    Strings subjects;
    std::set<std::string_view> seen{""};
    for (const auto& hit : hits) {
        if (!seen.insert(hit.subject).second) continue;
        // Only the first few are shown. They are masked before they are cut, or half a secret would pass.
        subjects.push_back(subjects.size() < 8 ? masked(trim(hit.subject)).substr(0, most_quoted) : "");
    }
    auto message = filled(rule.say, some_of(subjects));
    if (rule.movable && hits.size() > subjects.size() && hits.size() > 1)
        message += fmt::format(" ({} places)", hits.size());
    const auto old = heirs.find(path);
    const bool is_new = std::ranges::all_of(hits, [&](const Hit& hit) {
        return hit.new_test && (old == heirs.end() || (!hit.new_test->empty() && !old->second.contains(*hit.new_test)));
    });
    return {rule.kind, is_new ? rule.in_new_tests : rule.severity_in(path), path, message,
            rule.when == When::removed ? 0 : hits.front().line};
}

}  // namespace

void RuleLedger::add(const FileChange& file) {
    Reading before(file.path, file.before);
    Reading after(file.path, file.after);
    std::set<std::string> old_tests;
    for (const auto& test : file.before.outline.tests) old_tests.insert(test.name);
    const auto identity = [](const Hit& hit) { return hit.identity; };
    bool is_past_limit = false;
    for (const auto& rule : preset().rules) {
        if (!applies(rule, file)) continue;
        if (rule.match.empty()) {
            certain_.push_back(
                {rule.kind, rule.severity_in(file.path), file.path, filled(rule.say, file.what_happened())});
            continue;
        }
        const auto old_hits = before.hits_of(rule);
        const auto new_hits = after.hits_of(rule, old_tests);
        Balance balance{file.path, surplus(new_hits, old_hits, identity), surplus(old_hits, new_hits, identity)};
        if (rule.when == When::removed) std::swap(balance.counting, balance.opposite);
        if (rule.when == When::changed && balance.counting.empty()) std::swap(balance.counting, balance.opposite);
        const auto size = balance.counting.size() + balance.opposite.size();
        if (size == 0) continue;
        is_past_limit = (hits_kept_ += size) > most_hits_kept;
        if (!is_past_limit) balances_[&rule].push_back(std::move(balance));
    }
    if (is_past_limit || before.is_cut_short() || after.is_cut_short())
        certain_.push_back({"unread", Severity::ask, file.path, "it has too many matches to compare"});
    if (!after.is_broken()) return;
    // Tests keep broken manifests on purpose.
    certain_.push_back({"unread", named("fixture").is_in(file.path) ? Severity::note : Severity::ask, file.path,
                        "it is broken or past the limits, so its settings were not checked"});
}

Findings RuleLedger::settle(const Heirs& heirs, bool verdict_asks) const {
    auto findings = certain_;
    for (const auto& [rule, balances] : balances_) {
        if (verdict_asks && rule->yields_to_verdict) continue;
        std::map<std::string, std::size_t> elsewhere;
        for (const auto& balance : balances) {
            for (const auto& hit : balance.opposite) elsewhere[hit.identity] += rule->movable ? 1 : 0;
        }
        for (const auto& balance : balances) {
            // A line that was edited and had its match before is no news.
            if (rule->when == When::more && balance.counting.size() <= balance.opposite.size()) continue;
            auto hits = balance.counting;
            std::erase_if(hits, [&](const Hit& hit) { return take_one(elsewhere, hit.identity); });
            if (!hits.empty()) findings.push_back(finding_of(*rule, balance.path, hits, heirs));
        }
    }
    return findings;
}

}  // namespace berm::review::change
