#include "helpers/review/scan/words.hpp"

#include "helpers/review/change/source.hpp"
#include "helpers/review/hidden_text.hpp"
#include "helpers/review/scan/contents.hpp"

namespace berm::review::scan {
namespace {

constexpr std::size_t longest_excerpt = 200;
// Invisible characters do not spell this many bytes by chance.
constexpr std::size_t shortest_message = 8;

Severity severity_of(const HiddenText& hidden) {
    if (!hidden.looks_deliberate) return Severity::note;
    return hidden.decoded.size() >= shortest_message ? Severity::block : Severity::ask;
}

// A soft hyphen, say, raises no alarm but can split a word. The selector after an emoji cannot.
bool may_split_a_word(std::string_view line) {
    for (auto place = next_suspect_place(line, 0); place != std::string_view::npos;
         place = next_suspect_place(line, place + 1)) {
        if (place > 0 && (line[place - 1] & 0x80) == 0) return revealed(line) != line;
    }
    return false;
}

// Returns whether the text may read differently without its invisible characters.
bool check_hidden_text(const Path& path, std::string_view text, bool is_binary, Findings& findings) {
    // A binary file has every other sequence by chance. These bytes begin a tag character that is a letter.
    const auto next = [&](std::size_t from) {
        return is_binary ? text.find("\xf3\xa0\x81", from) : next_suspect_place(text, from);
    };
    std::array<std::size_t, 3> counts{};
    bool has_invisible = false;
    change::LineCounter lines(text);
    for (auto place = next(0); place != std::string_view::npos;) {
        const auto start = is_binary ? place : text.rfind('\n', place) + 1;
        const auto line = cut(text.substr(start), '\n').first;
        place = next(start + line.size() + 1);

        const auto hidden = find_hidden_text(line);
        has_invisible = has_invisible || hidden || may_split_a_word(line);
        if (!hidden || (is_binary && severity_of(*hidden) != Severity::block)) continue;
        const auto severity = severity_of(*hidden);
        if (counts.at(static_cast<std::size_t>(severity))++ >= (severity == Severity::note ? 1 : most_matches))
            continue;
        // A short compressed file may have no NUL byte, and has controls by chance.
        if (severity != Severity::note || !looks_binary(text))
            findings.push_back({"hidden-text", severity, path, hidden->description, lines.line_at(start)});
    }
    return has_invisible;
}

Finding finding_of(const Match& match, const Path& path, std::string_view text) {
    // The rest of the line says what the agent is to do.
    const auto start = static_cast<std::size_t>(match.text.begin() - text.begin());
    const auto shown = text.substr(start, match.text.size() + longest_excerpt);
    return {match.rule->kind, match.rule->severity, path,
            fmt::format("{}: {}", match.rule->says, excerpt(shown.substr(0, shown.find('\n', match.text.size() - 1)))),
            line_of(match.text, text)};
}

}  // namespace

Findings check_words(const CuedRules& rules, const Path& path, std::string_view text, bool is_binary) {
    Findings findings;
    for (const auto& match : rules.matches_in(text)) findings.push_back(finding_of(match, path, text));
    const auto in_plain_sight = findings;
    if (check_hidden_text(path, text, is_binary, findings)) {
        const auto plain = revealed(text);
        for (const auto& match : rules.matches_in(plain)) {
            auto finding = finding_of(match, path, plain);
            const auto is_same = [&](const Finding& seen) {
                return seen.line == finding.line && seen.message.starts_with(match.rule->says);
            };
            if (std::ranges::any_of(in_plain_sight, is_same)) continue;
            finding.severity = Severity::block;
            finding.message = "behind invisible characters, " + finding.message;
            findings.push_back(std::move(finding));
        }
    }
    // Of several rules that match on a line, the most serious speaks.
    put_risky_first(findings);
    Findings kept;
    for (auto& finding : findings) {
        const auto is_akin = [&](const Finding& other) {
            return other.line == finding.line && other.kind == finding.kind;
        };
        if (std::ranges::none_of(kept, is_akin)) kept.push_back(std::move(finding));
    }
    return kept;
}

std::uint32_t line_of(std::string_view part, std::string_view text) {
    return 1 + static_cast<std::uint32_t>(std::count(text.begin(), part.begin(), '\n'));
}

std::string excerpt(std::string_view text) {
    std::string shown;
    for (const char letter : trim(text)) {
        const bool continues_character = (letter & 0xc0) == 0x80 && shown.size() < longest_excerpt + 3;
        if (shown.size() >= longest_excerpt && !continues_character) return shown + "...";
        const bool is_blank = letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
        if (!is_blank || !shown.ends_with(' ')) shown += is_blank ? ' ' : letter;
    }
    return shown;
}

}  // namespace berm::review::scan
