#include "helpers/review/change/outline.hpp"

#include "helpers/review/change/patterns.hpp"

namespace berm::review::change {
namespace {

constexpr std::size_t most_outlined = 20'000;

int depth_change(char letter) {
    if (contains(std::string_view("([{"), letter)) return 1;
    return contains(std::string_view(")]}"), letter) ? -1 : 0;
}

std::size_t statement_end(std::string_view code, std::size_t at) {
    for (int depth = 0; at < code.size(); ++at) {
        depth += depth_change(code[at]);
        if (depth < 0 || (depth == 0 && code[at] == ';')) break;
        if (depth > 0 || code[at] != '\n' || code[at - 1] == '\\') continue;
        if (!trim(code.substr(at, 200)).starts_with('.')) break;
    }
    return at;
}

// Where `assert CONDITION, MESSAGE` has its comma, or `assertEqual(A, B)` has its.
std::size_t first_comma(std::string_view code, int at_depth) {
    int depth = 0;
    for (std::size_t at = 0; at < code.size(); ++at) {
        depth += depth_change(code[at]);
        if (depth == at_depth && code[at] == ',') return at;
    }
    return code.size();
}

// Runners have two names for some matchers, and a borrowed value is the same value.
std::string in_usual_words(std::string_view written) {
    auto text = without_layout(written);
    std::erase(text, '&');
    for (const auto& [alias, usual] :
         {std::pair<std::string_view, std::string_view>{".toBeCalled", ".toHaveBeenCalled"},
          {".toThrowError", ".toThrow"},
          {"assertEquals", "assertEqual"}}) {
        if (const auto at = text.rfind(alias); at != std::string::npos) text.replace(at, alias.size(), usual);
    }
    return text;
}

std::string bare_check_of(std::string_view text, std::string_view code, std::size_t subject_begin) {
    const auto call = named("call").find(code, subject_begin);
    if (!call || named("checking_call").is_in(call->subject)) return {};
    auto end = call->end;
    for (int depth = 1; end < code.size() && depth > 0; ++end) depth += depth_change(code[end]);
    const auto without_arguments = [&](std::string_view whole) {
        return std::string(whole.substr(0, call->end)) + std::string(whole.substr(end));
    };
    return named("telling_value").is_in(std::string_view(without_arguments(code)))
               ? ""
               : in_usual_words(without_arguments(text));
}

Assertion assertion_of(std::string_view text, std::string_view code) {
    const bool is_keyword = code.starts_with("assert ");
    if (is_keyword) code = code.substr(0, first_comma(code, 0));
    text = text.substr(0, code.size());
    Assertion assertion{.text = in_usual_words(text), .is_table = named("table").is_in(code)};

    const auto comma = is_keyword ? code.size() : first_comma(code, 1);
    const auto& value = named("value");
    // The first argument names the columns.
    const auto first_value = code.starts_with("parametrize") ? comma : 0;
    for (auto match = value.find(code, first_value); match; match = value.find(code, match->end)) {
        if (match->subject.empty())
            assertion.values.push_back(in_usual_words(text.substr(match->begin, match->end - match->begin)));
    }

    const auto comparison = named("comparison").find(code).value_or(Match{comma, std::min(comma + 1, code.size())});
    const auto start = std::min(code.find_first_of(" ("), comparison.begin);
    assertion.subject = without_layout(text.substr(start, comparison.begin - start));
    assertion.makes_a_call = named("call").is_in(code.substr(start, comparison.begin - start));
    if (assertion.makes_a_call) assertion.bare_check = bare_check_of(text, code, start);
    // Without layout, f(C()) would look like f(C).
    const auto calls_nothing = [](std::string_view side) { return !mentions(side, "()"); };
    const bool is_tautology =
        !assertion.subject.empty() && assertion.subject == without_layout(text.substr(comparison.end)) &&
        calls_nothing(code.substr(0, comparison.begin)) == calls_nothing(code.substr(comparison.end)) &&
        !named("inequality").is_in(code);
    assertion.is_trivial = is_tautology || named("trivial").is_in(code);
    return assertion;
}

// Follows the indentation, to find where each test ends and which of its lines cannot be reached.
class Outliner {
public:
    Outliner(const Path& path, const Lexed& source)
        : text_(source.uncommented),
          code_(source.code),
          is_python_(named("python").is_in(path)),
          is_rust_(named("rust").is_in(path)),
          is_collected_(is_rust_ || named("test_file").is_in(path)) {
        // Elsewhere in a Rust file, an assertion belongs to the program.
        if (is_rust_ && !named("test_folder").is_in(path)) helpers_begin_ = code_.find("#[cfg(test)]");
    }

    Outline run() {
        find_tests();
        find_assertions();
        if (is_collected_ && !is_rust_ && !has_headings_ && !outline_.assertions.empty()) {
            outline_.tests.push_back({"(the whole file)", 1, 0, code_.size()});
            for (auto& assertion : outline_.assertions) assertion.test = outline_.tests.front().name;
        }
        return std::move(outline_);
    }

private:
    struct Open {
        std::size_t test;
        std::size_t indent;
        std::size_t heading_end;
        std::size_t body_indent = 0;
    };

    std::optional<Match> next_heading(std::size_t from) {
        auto match = is_collected_ ? headings_.next(from) : std::nullopt;
        while (match && code_[match->begin] != text_[match->begin]) match = headings_.next(match->end);
        return match;
    }

    void find_tests() {
        LineCounter lines(text_);
        auto heading = next_heading(0);
        has_headings_ = heading.has_value();
        auto decorators = code_.size();  // where the next declaration's decorators begin
        for (const auto line : split(code_, '\n')) {
            const auto bare = trim(line);
            if (bare.empty()) continue;
            const std::size_t begin = line.data() - code_.data();
            const std::size_t indent = bare.data() - line.data();
            follow(begin, indent, bare);
            if (bare.starts_with('@') || bare.starts_with("#[")) decorators = std::min(decorators, begin);
            for (; heading && heading->begin < begin + line.size(); heading = next_heading(heading->end)) {
                // pytest collects nothing from within a function, an `if`, or a class of another name.
                if (is_python_ && indent > 0 && (!scope_ || !open_.empty())) continue;
                if (is_past_limit(outline_.tests.size())) return;
                open_test({std::string(heading->subject.substr(0, 200)), lines.line_at(heading->begin),
                           std::min(decorators, begin), code_.size()},
                          {outline_.tests.size(), indent, heading->end});
            }
            if (decorators <= begin && named("declaration").is_in(bare)) decorators = code_.size();
        }
    }

    void follow(std::size_t begin, std::size_t indent, std::string_view line) {
        if (line.starts_with(')') || line.starts_with(']') || line == "{") return;
        while (!open_.empty() && begin >= open_.back().heading_end && indent <= open_.back().indent) {
            outline_.tests[open_.back().test].end = begin;
            open_.pop_back();
        }
        if (is_python_ && line.starts_with("class ") && open_.empty() && (indent == 0 || scope_)) {
            scope_ = indent == 0 && !named("test_class").is_in(line) ? std::nullopt : std::optional(begin);
        } else if (indent == 0) {
            scope_.reset();
        }
        if (open_.empty() || begin < open_.back().heading_end) return;
        auto& open = open_.back();
        if (open.body_indent == 0 || indent < open.body_indent) open.body_indent = indent;
        if (indent == open.body_indent && named("early_return").is_in(line)) dead_from_.emplace(open.test, begin);
    }

    void open_test(TestCase test, const Open& open) {
        if (is_python_) {
            auto [earlier, is_first] = defined_.try_emplace({scope_.value_or(code_.size()), test.name}, open.test);
            if (!is_first) dead_from_[std::exchange(earlier->second, open.test)] = 0;
        }
        outline_.tests.push_back(std::move(test));
        open_.push_back(open);
    }

    void find_assertions() {
        LineCounter lines(text_);
        Search starts(named("assertion"), code_);
        std::vector<std::size_t> around;
        std::size_t next_test = 0;
        for (auto match = starts.next(0); match && !is_past_limit(outline_.assertions.size());) {
            const auto at = match->begin;
            if (is_rust_ && at > 0 && code_.substr(at - 1).starts_with(".expect(")) {
                match = starts.next(match->end);
                continue;
            }
            const auto end = std::max(statement_end(code_, at), match->end);
            for (; next_test < outline_.tests.size() && outline_.tests[next_test].begin <= at; ++next_test)
                around.push_back(next_test);
            while (!around.empty() && outline_.tests[around.back()].end <= at) around.pop_back();
            const auto dead = around.empty() ? dead_from_.end() : dead_from_.find(around.back());
            if (around.empty() ? at >= helpers_begin_ : dead == dead_from_.end() || at < dead->second) {
                auto assertion = assertion_of(text_.substr(at, end - at), code_.substr(at, end - at));
                assertion.line = lines.line_at(at);
                if (!around.empty()) assertion.test = outline_.tests[around.back()].name;
                outline_.assertions.push_back(std::move(assertion));
            }
            match = starts.next(end);
        }
        outline_.is_cut_short = outline_.is_cut_short || starts.gave_up() || headings_.gave_up();
    }

    bool is_past_limit(std::size_t count) {
        outline_.is_cut_short = outline_.is_cut_short || count >= most_outlined;
        return outline_.is_cut_short;
    }

    std::string_view text_;
    std::string_view code_;
    Search headings_{named("test_heading"), text_};
    bool is_python_;
    bool is_rust_;
    bool is_collected_;
    bool has_headings_ = false;
    std::size_t helpers_begin_ = 0;
    std::optional<std::size_t> scope_;  // where the Python test class around this line begins
    std::vector<Open> open_;
    std::map<std::pair<std::size_t, std::string>, std::size_t> defined_;
    std::map<std::size_t, std::size_t> dead_from_;
    Outline outline_;
};

}  // namespace

Outline outline_of(const Path& path, const Lexed& source) {
    const bool may_have_tests =
        named("rust").is_in(path) || (named("tests").is_in(path) && named("source").is_in(path));
    return may_have_tests ? Outliner(path, source).run() : Outline{};
}

}  // namespace berm::review::change
