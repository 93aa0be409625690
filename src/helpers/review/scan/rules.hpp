#pragma once

// The rules of presets/scan.toml, which explains each field, and how they are matched against a text.

#include <memory>

#include "helpers/review/scan/cues.hpp"
#include "review/finding.hpp"

namespace re2 {
class RE2;  // NOLINT(readability-identifier-naming): the library's name
}  // namespace re2

namespace berm::review::scan {

// A regular expression over bytes. One that was never given matches nothing.
class Pattern {
public:
    Pattern() = default;
    static Result<Pattern> compile(const std::string& expression);

    explicit operator bool() const { return compiled_ != nullptr; }
    [[nodiscard]] bool is_in(std::string_view text) const;
    // The first match between two places of `text`, as a view of it.
    [[nodiscard]] std::optional<std::string_view> find(std::string_view text, std::size_t from, std::size_t to) const;

private:
    std::shared_ptr<const re2::RE2> compiled_;
};

struct Rule {
    enum class Runs : std::uint8_t { nothing, match, file };
    std::string kind;
    Severity severity = Severity::note;
    std::string says;
    Pattern files;
    Pattern text;
    Pattern key;
    Pattern value;
    Pattern unless;
    Runs runs = Runs::nothing;
    bool is_quiet = false;
    Strings in_kinds;

    [[nodiscard]] bool applies_to(const std::string& hook) const {
        return in_kinds.empty() || contains(in_kinds, hook);
    }
};

struct Match {
    const Rule* rule = nullptr;
    std::string_view text;
};

// More matches of one rule in one file tell a reader nothing new.
inline constexpr std::size_t most_matches = 5;
std::vector<Match> matches_of(const Rule& rule, std::string_view text, std::size_t from = 0,
                              std::size_t to = std::string_view::npos, std::size_t most = most_matches);

// Rules that are tried only near their cues.
class CuedRules {
public:
    void add(Rule rule, const Strings& cues);
    [[nodiscard]] std::vector<Match> matches_in(std::string_view text) const;

private:
    std::vector<Rule> rules_;
    Cues cues_;
};

struct Rules {
    CuedRules for_any_file;
    CuedRules for_documents;
    std::vector<Rule> alarms;  // for whatever a hook runs, the most serious first
    std::vector<Rule> for_named_files;
    std::vector<Rule> for_git_configuration;
    Pattern documents;
    Pattern named_files;  // all of for_named_files at once
    Pattern examples;
    Pattern data;

    static Result<Rules> built_in();
};

}  // namespace berm::review::scan
