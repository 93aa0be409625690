#include "helpers/review/change/patterns.hpp"

#include <re2/re2.h>

#include <stdexcept>

#include "toml/packed.hpp"

namespace berm::review::change {
namespace {

constexpr std::string_view review_text =
#include "review.toml.inc"
    ;

using Fields = std::map<std::string, std::string>;

// A list is a choice, and <<name>> is an earlier entry of [names].
std::string expanded(const Strings& choices, const Fields& names) {
    auto text = choices.size() == 1 ? choices.front() : "(?:" + join(choices, ")|(?:") + ")";
    for (auto at = text.find("<<"); at != std::string::npos; at = text.find("<<", at)) {
        const auto length = text.find(">>", at) - at;
        text.replace(at, length + 2, "(?:" + names.at(text.substr(at + 2, length - 2)) + ")");
    }
    return text;
}

// `words` are in the order of the enumeration.
template <class Choice>
Choice choice_of(const std::string& word, std::string_view words, Choice usual = {}) {
    if (word.empty()) return usual;
    const auto all = split(words, ' ');
    if (!contains(all, word)) throw std::logic_error("review.toml has the unknown word " + word);
    return static_cast<Choice>(std::ranges::find(all, word) - all.begin());
}

Rule rule_of(const std::string& kind, Fields fields) {
    constexpr std::string_view severities = "block ask note";
    const auto severity = choice_of(fields["severity"], severities, kind == "secret" ? Severity::block : Severity::ask);
    const auto by_line = [&](const char* field) {
        return Pattern(fields[field].empty() ? "" : "(?m)" + fields[field]);
    };
    return {.kind = kind,
            .say = fields["say"],
            .files = Pattern(fields["files"]),
            .not_files = Pattern(fields["not_files"]),
            .match = by_line("match"),
            .unless = by_line("unless"),
            .view = choice_of<Rule::View>(fields["view"], "text uncommented code settings"),
            .when = choice_of<Rule::When>(fields["when"], "added removed changed more first"),
            .only = choice_of<Rule::Only>(fields["only"], "any new kept"),
            .severity = severity,
            .in_tests = choice_of(fields["in_tests"], severities, severity),
            .in_new_tests = choice_of(fields["in_new_tests"], severities, severity),
            .movable = fields["movable"] == "true",
            .random = fields["random"] == "true",
            .any_value = fields["any_value"] == "true",
            .yields_to_verdict = fields["yields_to_verdict"] == "true"};
}

Preset load_preset() {
    Preset loaded;
    Fields names;
    std::vector<std::pair<Strings, Fields>> tables;
    for (auto& entry : unpack_toml(review_text)) {
        const auto value = expanded(entry.texts(), names);
        const auto field = entry.key.back();
        entry.key.pop_back();
        if (entry.key.front() == "names") {
            names[field] = value;
            loaded.names.emplace(field, value);
            continue;
        }
        if (tables.empty() || tables.back().first != entry.key) tables.emplace_back(entry.key, Fields{});
        tables.back().second[field] = value;
    }
    for (auto& [key, fields] : tables)
        (key.front() == "secret" ? loaded.secrets : loaded.rules).push_back(rule_of(key.front(), std::move(fields)));
    return loaded;
}

}  // namespace

const re2::RE2& Pattern::compiled() const {
    if (!compiled_) {
        RE2::Options options(RE2::Quiet);
        // As UTF-8, one bad byte would stop a match.
        options.set_encoding(RE2::Options::EncodingLatin1);
        compiled_ = std::make_shared<const RE2>(expression_, options);
    }
    return *compiled_;
}

bool Pattern::is_in(std::string_view text) const {
    return !empty() && RE2::PartialMatch({text.data(), text.size()}, compiled());
}

std::optional<Match> Pattern::find(std::string_view text, std::size_t from) const {
    if (empty() || from >= text.size()) return std::nullopt;
    const int count = compiled().NumberOfCapturingGroups() + 1;
    std::vector<re2::StringPiece> groups(count);
    if (!compiled().Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, groups.data(), count))
        return std::nullopt;
    const auto begin = static_cast<std::size_t>(groups.front().data() - text.data());
    Match match{begin, begin + std::max<std::size_t>(groups.front().size(), 1)};
    const auto group = std::find_if(groups.begin() + 1, groups.end(), [](const auto& one) { return !one.empty(); });
    if (group != groups.end()) match.subject = {group->data(), group->size()};
    return match;
}

std::string Pattern::fault() const {
    return compiled().error();
}

std::optional<Match> Search::next(std::size_t from) {
    if (gave_up()) return std::nullopt;
    const auto start = std::clock();
    auto match = pattern_.find(text_, from);
    spent_ += std::clock() - start;
    return match;
}

Severity Rule::severity_in(const Path& path) const {
    return named("not_product").is_in(path) ? in_tests : severity;
}

const Preset& preset() {
    static const auto loaded = load_preset();
    return loaded;
}

const Pattern& named(std::string_view name) {
    const auto found = preset().names.find(name);
    if (found == preset().names.end()) throw std::logic_error("review.toml lacks the name " + std::string(name));
    return found->second;
}

}  // namespace berm::review::change
