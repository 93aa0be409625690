#include "helpers/dockerfile/syntax.hpp"

#include "base/json.hpp"

namespace berm {
namespace {

constexpr std::size_t longest_dockerfile = std::size_t{1} << 20U;
constexpr std::size_t longest_word = std::size_t{1} << 17U;
constexpr std::string_view blanks = " \t";

std::string_view without_bom(std::string_view text) {
    return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string_view take_line(std::string_view& text, std::size_t& number) {
    auto [line, rest] = cut(text, '\n');
    text = rest;
    ++number;
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

std::string_view take_word(std::string_view& text) {
    const auto word = text.substr(0, text.find_first_of(blanks));
    text = trim(text.substr(word.size()));
    return word;
}

Instruction instruction_in(std::string_view text, std::size_t line) {
    text = trim(text);
    Instruction instruction{line, std::string(take_word(text))};
    for (auto& letter : instruction.keyword)
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    while (text.starts_with("--")) {
        const auto [name, value] = cut(take_word(text).substr(2), '=');
        instruction.flags.emplace_back(name, value);
    }
    instruction.rest = text;
    return instruction;
}

Result<> take_documents(Instruction& instruction, std::string_view& text, std::size_t& number) {
    if (!contains(split("RUN COPY ADD", ' '), instruction.keyword) || instruction.listed_words()) return {};
    for (const auto& word : quoted_words(instruction.rest)) {
        auto marker = std::string_view(word).substr(std::min(word.find_first_not_of("0123456789"), word.size()));
        if (!marker.starts_with("<<") || marker.size() == 2 || contains(marker.substr(2), '<')) continue;
        const bool drops_tabs = marker[2] == '-';
        marker.remove_prefix(drops_tabs ? 3 : 2);
        HereDocument document{std::string(marker), "", marker.find_first_of("'\"") == std::string_view::npos};
        std::erase_if(document.name, [](char letter) { return letter == '\'' || letter == '"'; });
        while (true) {
            if (text.empty())
                return fail("line {}: no line ends the here-document {}", instruction.line, document.name);
            auto line = take_line(text, number);
            if (drops_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
            if (line == document.name) break;
            document.text.append(line).push_back('\n');
        }
        instruction.documents.push_back(std::move(document));
    }
    return {};
}

class Expander {
public:
    Expander(std::string_view text, const BuildVariables& variables, bool has_quotes)
        : rest_(text), variables_(variables), has_quotes_(has_quotes) {}

    // Reads to the end, or past `stop`.
    Result<std::string> until(char stop) {
        constexpr int deepest = 32;
        if (++depth_ > deepest) return fail("a word is nested too deeply");
        std::string made;
        while (!rest_.empty() && made.size() <= longest_word) {
            const char letter = take();
            if (letter == stop) {
                --depth_;
                return made;
            }
            made += TRY(piece_for(letter, stop));
        }
        if (made.size() > longest_word) return fail("a word is over {} bytes", longest_word);
        if (stop != '\0') return fail("a {} is missing", stop);
        return made;
    }

private:
    char take() {
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        return letter;
    }

    Result<std::string> piece_for(char letter, char stop) {
        const bool is_bare = has_quotes_ && stop != '"';
        if (letter == '$') return variable();
        if (letter == '\\' && !rest_.empty() && (is_bare || rest_[0] == '$' || rest_[0] == '\\' || rest_[0] == stop))
            return std::string(1, take());
        if (!is_bare || (letter != '"' && letter != '\'')) return std::string(1, letter);
        if (letter == '"') return until('"');
        if (!contains(rest_, '\'')) return fail("a ' is missing");
        const auto [quoted, rest] = cut(rest_, '\'');
        rest_ = rest;
        return std::string(quoted);
    }

    Result<std::string> variable() {
        const bool has_braces = rest_.starts_with('{');
        if (has_braces) take();
        std::string name;
        while (!rest_.empty() && (std::isalnum(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '_'))
            name += take();
        const auto found = variables_.find(name);
        auto value = found == variables_.end() ? "" : found->second;
        if (!has_braces) return name.empty() ? "$" : value;
        const bool counts_empty = rest_.starts_with(':');
        if (counts_empty) take();
        const char operation = rest_.empty() ? '\0' : take();
        if (operation == '}' && !counts_empty) return value;
        if (operation != '-' && operation != '+' && operation != '?')
            return fail("only ${{{0}}}, ${{{0}:-WORD}}, ${{{0}:+WORD}} and ${{{0}:?WORD}} can be filled in", name);
        const auto other = TRY(until('}'));
        const bool is_set = counts_empty ? !value.empty() : found != variables_.end();
        if (operation == '+') return is_set ? other : "";
        if (operation == '?' && !is_set) return fail("{} is not set: {}", name, other);
        return is_set ? value : other;
    }

    std::string_view rest_;
    const BuildVariables& variables_;
    bool has_quotes_;
    int depth_ = 0;
};

}  // namespace

std::optional<Strings> Instruction::listed_words() const {
    const auto list = rest.starts_with('[') ? parse_json(rest) : std::nullopt;
    if (!list || !list->is_array() || !std::ranges::all_of(list->get_array(), &Json::is_string)) return std::nullopt;
    return strings_of(*list);
}

std::optional<std::string> Instruction::flag(std::string_view name) const {
    const auto* found = last_where(flags, [&](const auto& one) { return one.first == name; });
    return found == nullptr ? std::nullopt : std::optional(found->second);
}

Result<> Instruction::allow_flags(std::string_view names) const {
    for (const auto& [name, value] : flags) {
        if (!contains(split(names, ' '), name)) return fail("a task's build cannot use {} --{}", keyword, name);
    }
    return {};
}

std::string Instruction::script() const {
    if (documents.size() == 1 && quoted_words(rest).size() == 1) return documents.front().text;
    auto text = rest;
    for (const auto& document : documents) text += fmt::format("\n{}{}", document.text, document.name);
    return text;
}

std::string Instruction::str() const {
    auto text = keyword;
    for (const auto& [name, value] : flags) text += fmt::format(" --{}{}{}", name, value.empty() ? "" : "=", value);
    text += fmt::format(" {}\n", rest);
    for (const auto& document : documents) text += fmt::format("{}{}\n", document.text, document.name);
    return text;
}

// Directives end at the first line that is none.
char escape_of_dockerfile(std::string_view text) {
    text = without_bom(text);
    for (std::size_t number = 0; text.starts_with('#');) {
        const auto [name, value] = cut(take_line(text, number).substr(1), '=');
        if (value.empty()) break;
        if (lower_case(trim(name)) == "escape" && trim(value) == "`") return '`';
    }
    return '\\';
}

Result<std::vector<Instruction>> parse_dockerfile(std::string_view text) {
    if (text.size() > longest_dockerfile) return fail("it is over 1M");
    if (contains(text, '\0')) return fail("it has NUL bytes. Save it as UTF-8");
    const char escape = escape_of_dockerfile(text);
    text = without_bom(text);
    std::vector<Instruction> instructions;
    std::string begun;
    std::size_t first = 0;
    for (std::size_t number = 0; !text.empty() || !begun.empty();) {
        const bool is_past_end = text.empty();
        const auto line = take_line(text, number);
        const auto bare = trim(line);
        if (!is_past_end && (bare.empty() || bare.starts_with('#'))) continue;
        if (begun.empty()) first = number;
        begun += line.substr(0, bare.ends_with(escape) ? line.rfind(escape) : line.size());
        if (bare.ends_with(escape)) continue;
        if (trim(begun).empty()) {
            begun.clear();
            continue;
        }
        instructions.push_back(instruction_in(begun, first));
        begun.clear();
        TRY(take_documents(instructions.back(), text, number));
    }
    return instructions;
}

Strings quoted_words(std::string_view text) {
    Strings words(1);
    char quote = '\0';
    bool is_escaped = false;
    for (const char letter : text) {
        if (!is_escaped && quote == '\0' && contains(blanks, letter)) {
            if (!words.back().empty()) words.emplace_back();
            continue;
        }
        words.back() += letter;
        if (std::exchange(is_escaped, false)) continue;
        is_escaped = letter == '\\' && quote != '\'';
        if (letter == quote) {
            quote = '\0';
        } else if (quote == '\0' && (letter == '"' || letter == '\'')) {
            quote = letter;
        }
    }
    if (words.back().empty()) words.pop_back();
    return words;
}

Result<std::string> expand_word(std::string_view word, const BuildVariables& variables) {
    return Expander(word, variables, true).until('\0');
}

Result<std::string> expand_document(std::string_view text, const BuildVariables& variables) {
    return Expander(text, variables, false).until('\0');
}

}  // namespace berm
