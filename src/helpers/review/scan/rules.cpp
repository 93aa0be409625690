#include "helpers/review/scan/rules.hpp"

#include <re2/re2.h>

#include <map>

#include "helpers/review/auto_run.hpp"
#include "toml/packed.hpp"

namespace berm::review::scan {
namespace {

constexpr std::string_view scan_text =
#include "scan.toml.inc"
    ;

// How far beyond the lines of its cues a match may reach.
constexpr std::size_t reach = 300;
// Each search may read to the end of a huge line, so their number is bounded. Later matches are reported.
constexpr std::size_t most_excused = 50;

using Table = std::map<std::string, Strings>;

std::string first_of(const Table& table, const std::string& field) {
    const auto found = table.find(field);
    return found == table.end() ? "" : found->second.at(0);
}

std::string with_all(std::string text, std::string_view old, std::string_view replacement) {
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size()))
        text.replace(at, old.size(), replacement);
    return text;
}

class RuleMaker {
public:
    explicit RuleMaker(Table parts) : parts_(std::move(parts)) {
        parts_["npm_lifecycle"] = {npm_lifecycle_scripts.begin(), npm_lifecycle_scripts.end()};
    }

    // Any one of `choices`, between `before` and `after`.
    [[nodiscard]] Result<Pattern> any_of(const Strings& choices, std::string_view before,
                                         std::string_view after) const {
        if (choices.empty()) return Pattern();
        return Pattern::compile(fmt::format("{}(?:{}){}", before, expanded(choices), after));
    }

    [[nodiscard]] Result<Pattern> paths(const Strings& names) const { return any_of(names, "(?is)(?:^|/)", "$"); }

    [[nodiscard]] Result<Rule> make(Table table) const {
        Rule rule{.says = first_of(table, "says"), .is_quiet = table.contains("quiet"), .in_kinds = table["in_kinds"]};
        for (const auto severity : {Severity::block, Severity::ask}) {
            if (first_of(table, "severity") == name_of(severity)) rule.severity = severity;
        }
        if (table.contains("runs"))
            rule.runs = first_of(table, "runs") == "file" ? Rule::Runs::file : Rule::Runs::match;
        if (table.contains("phrase")) table["text"] = {with_all(expanded(table["phrase"]), " ", "<gap>")};
        rule.files = TRY(paths(table["files"]));
        rule.text = TRY(any_of(table["text"], "(?im)", ""));
        rule.key = TRY(any_of(table["key"], "(?s)^", "$"));
        rule.value = TRY(any_of(table["value"], "(?is)", ""));
        rule.unless = TRY(any_of(table["unless"], "(?i)", ""));
        return rule;
    }

private:
    [[nodiscard]] std::string expanded(const Strings& choices) const {
        auto text = join(choices, "|");
        for (const auto& [name, part] : parts_)
            text = with_all(std::move(text), fmt::format("<{}>", name), fmt::format("(?:{})", join(part, "|")));
        return text;
    }

    Table parts_;
};

}  // namespace

Result<Pattern> Pattern::compile(const std::string& expression) {
    RE2::Options options(RE2::Latin1);  // in UTF-8, one bad byte would end a match
    options.set_log_errors(false);
    options.set_never_capture(true);
    Pattern pattern;
    pattern.compiled_ = std::make_shared<const RE2>(expression, options);
    if (!pattern.compiled_->ok()) return fail("a pattern of the scan is broken: {}", pattern.compiled_->error());
    return pattern;
}

bool Pattern::is_in(std::string_view text) const {
    return compiled_ && compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

std::optional<std::string_view> Pattern::find(std::string_view text, std::size_t from, std::size_t to) const {
    re2::StringPiece found;
    if (!compiled_ ||
        !compiled_->Match({text.data(), text.size()}, from, std::min(to, text.size()), RE2::UNANCHORED, &found, 1))
        return std::nullopt;
    return std::string_view(found.data(), found.size());
}

std::vector<Match> matches_of(const Rule& rule, std::string_view text, std::size_t from, std::size_t to,
                              std::size_t most) {
    std::vector<Match> matches;
    for (std::size_t tried = 0; matches.size() < most; ++tried) {
        const auto found = rule.text.find(text, from, to);
        if (!found || found->empty()) break;
        if (tried >= most_excused || !rule.unless.is_in(*found)) matches.push_back({&rule, *found});
        from = found->end() - text.begin();
    }
    return matches;
}

void CuedRules::add(Rule rule, const Strings& cues) {
    for (const auto& cue : cues) cues_.add(cue, rules_.size());
    rules_.push_back(std::move(rule));
}

std::vector<Match> CuedRules::matches_in(std::string_view text) const {
    std::vector<Match> matches;
    const auto stretches = cues_.find(text);
    for (std::size_t at = 0; at < stretches.size(); ++at) {
        const auto [first, last] = stretches[at];
        if (first == std::string_view::npos) continue;
        const auto from = text.rfind('\n', first) + 1;
        const auto to = std::min(text.find('\n', last), text.size());
        append(matches, matches_of(rules_[at], text, from - std::min(from, reach), to + reach));
    }
    return matches;
}

Result<Rules> Rules::built_in() {
    std::map<Strings, Table> tables;
    for (const auto& entry : unpack_toml(scan_text))
        tables[{entry.key.begin(), entry.key.end() - 1}][entry.key.back()] = entry.texts();
    const RuleMaker maker(tables[{"parts"}]);

    Rules rules;
    Strings named_files;
    for (auto& [key, table] : tables) {
        if (key.size() < 2) continue;
        auto rule = TRY(maker.make(table));
        const auto& group = key.front();
        if (group == "alarm") {
            rules.alarms.insert(std::ranges::upper_bound(rules.alarms, rule.severity, {}, &Rule::severity), rule);
            rule.kind = "readme-command";
            rule.severity = Severity::ask;  // a reader has still to type it
            if (table.contains("cues")) rules.for_documents.add(std::move(rule), table["cues"]);
        } else if (group == "document") {
            rule.kind = "readme-command";
            rules.for_documents.add(std::move(rule), table["cues"]);
        } else if (group == "prompt-injection") {
            rule.kind = group;
            rules.for_any_file.add(std::move(rule), table["cues"]);
        } else if (group == "git") {
            rule.kind = "auto-run";
            rules.for_git_configuration.push_back(std::move(rule));
        } else {
            rule.kind = group;
            append(named_files, table["files"]);
            rules.for_named_files.push_back(std::move(rule));
        }
    }
    rules.named_files = TRY(maker.paths(named_files));
    rules.documents = TRY(maker.paths(tables[{"paths"}]["documents"]));
    rules.examples = TRY(maker.paths(tables[{"paths"}]["examples"]));
    rules.data = TRY(maker.paths(tables[{"paths"}]["data"]));
    return rules;
}

}  // namespace berm::review::scan
