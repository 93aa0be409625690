#pragma once

// The rules and named patterns of presets/review.toml, which explains each field.

#include <ctime>
#include <map>
#include <memory>

#include "review/finding.hpp"

namespace re2 {
class RE2;
}

namespace berm::review::change {

struct Match {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string_view subject;  // the first group that took part; empty where none did
};

// A regular expression over bytes, compiled at its first use. An empty one matches nothing.
class Pattern {
public:
    Pattern() = default;
    explicit Pattern(std::string expression) : expression_(std::move(expression)) {}

    [[nodiscard]] bool empty() const { return expression_.empty(); }
    [[nodiscard]] bool is_in(std::string_view text) const;
    // A path is matched with a slash before it.
    [[nodiscard]] bool is_in(const Path& path) const { return is_in(std::string_view("/" + path.str())); }
    [[nodiscard]] std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
    // Why the expression does not compile; empty if it does.
    [[nodiscard]] std::string fault() const;

private:
    [[nodiscard]] const re2::RE2& compiled() const;

    std::string expression_;
    mutable std::shared_ptr<const re2::RE2> compiled_;
};

// A series of matches under a time limit: a text can be made so that each match needs a look at all the rest of it.
class Search {
public:
    Search(const Pattern& pattern, std::string_view text) : pattern_(pattern), text_(text) {}
    std::optional<Match> next(std::size_t from);
    [[nodiscard]] bool gave_up() const { return spent_ > most_spent; }

private:
    static constexpr std::clock_t most_spent = 5 * CLOCKS_PER_SEC;
    const Pattern& pattern_;
    std::string_view text_;
    std::clock_t spent_ = 0;
};

struct Rule {
    enum class View : std::uint8_t { text, uncommented, code, settings };
    enum class When : std::uint8_t { added, removed, changed, more, first };
    enum class Only : std::uint8_t { any_file, new_file, kept_file };

    std::string kind;
    std::string say;
    Pattern files;
    Pattern not_files;
    Pattern match;
    Pattern unless;
    View view{};
    When when{};
    Only only{};
    Severity severity{};
    Severity in_tests{};
    Severity in_new_tests{};
    bool movable = false;
    bool random = false;
    bool any_value = false;
    bool yields_to_verdict = false;

    [[nodiscard]] bool covers(const Path& path) const {
        return (files.empty() || files.is_in(path)) && !not_files.is_in(path);
    }
    [[nodiscard]] Severity severity_in(const Path& path) const;
};

struct Preset {
    std::map<std::string, Pattern, std::less<>> names;
    std::vector<Rule> secrets;
    std::vector<Rule> rules;
};
const Preset& preset();
const Pattern& named(std::string_view name);

}  // namespace berm::review::change
