#include "helpers/inspect/dockerfile_text.hpp"

namespace berm::inspect {
namespace {

constexpr std::string_view dockerfile_blanks = " \t";
constexpr std::size_t longest_expansion = 4096;
constexpr int deepest_expansion = 16;

class DockerfileLines {
public:
    explicit DockerfileLines(std::string_view text) : rest_(text) {}

    std::optional<std::string_view> next() {
        if (rest_.empty()) return std::nullopt;
        auto [line, rest] = cut(rest_, '\n');
        rest_ = rest;
        ++number_;
        if (line.ends_with('\r')) line.remove_suffix(1);
        return line;
    }
    [[nodiscard]] std::size_t number() const { return number_; }

private:
    std::string_view rest_;
    std::size_t number_ = 0;
};

// Directives end at the first line that is none.
char escape_in(std::string_view text) {
    DockerfileLines lines(text);
    for (auto line = lines.next(); line && line->starts_with('#') && contains(*line, '='); line = lines.next()) {
        const auto [name, value] = cut(line->substr(1), '=');
        if (lower_case(trim(name)) == "escape" && trim(value) == "`") return '`';
    }
    return '\\';
}

bool is_name_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t length_of_word(std::string_view text, char escape) {
    char quote = 0;
    std::size_t at = 0;
    for (; at < text.size() && (quote != 0 || !contains(dockerfile_blanks, text[at])); ++at) {
        if (text[at] == escape && quote != '\'') {
            ++at;
        } else if (text[at] == quote) {
            quote = 0;
        } else if (quote == 0 && (text[at] == '"' || text[at] == '\'')) {
            quote = text[at];
        }
    }
    return std::min(at, text.size());
}

std::string take_word(std::string_view& text, char escape) {
    std::string word(text.substr(0, length_of_word(text, escape)));
    text.remove_prefix(std::min(text.find_first_not_of(dockerfile_blanks, word.size()), text.size()));
    return word;
}

Result<> read_heredocs(Instruction& instruction, DockerfileLines& lines, char escape) {
    for (const auto& word : words_in(instruction.rest, escape)) {
        auto mark = std::string_view(word).substr(std::min(word.find_first_not_of("0123456789"), word.size()));
        if (!mark.starts_with("<<")) continue;
        const bool drops_tabs = mark.starts_with("<<-");
        std::string name(mark.substr(drops_tabs ? 3 : 2));
        std::erase_if(name, [](char letter) { return letter == '"' || letter == '\''; });
        if (name.empty() || contains(name, '<')) continue;
        auto& heredoc = instruction.heredocs.emplace_back();
        while (heredoc.end.empty()) {
            const auto line = lines.next();
            if (!line) return fail("line {}: no line says {}, to end its text", instruction.line, name.substr(0, 100));
            const auto bare = drops_tabs ? line->substr(std::min(line->find_first_not_of('\t'), line->size())) : *line;
            bare == name ? heredoc.end.assign(bare) : heredoc.body.append(bare).append("\n");
        }
    }
    return {};
}

class Expansion {
public:
    Expansion(std::string_view word, const std::map<std::string, std::string>& variables)
        : rest_(word), variables_(variables) {}

    // Beyond depth 0, the text is within ${...} and ends at its brace.
    Result<std::string> text(int depth) {
        if (depth > deepest_expansion) return fail("its variables are nested too deeply");
        std::string filled;
        char quote = 0;
        while (!rest_.empty()) {
            const char letter = take(1).front();
            if (depth > 0 && quote == 0 && letter == '}') return filled;
            if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
                quote = quote == 0 ? letter : '\0';
            } else if (letter == '$' && quote != '\'') {
                filled += TRY(variable(depth));
            } else if (letter == '\\' && quote != '\'') {
                filled += take(1);
            } else {
                filled += letter;
            }
            if (filled.size() > longest_expansion) return fail("a value is over {} bytes", longest_expansion);
        }
        if (depth > 0) return fail("a ${{ is not closed");
        return filled;
    }

private:
    std::string_view take(std::size_t count) {
        const auto taken = rest_.substr(0, count);
        rest_.remove_prefix(taken.size());
        return taken;
    }
    bool skip(char letter) { return rest_.starts_with(letter) && !take(1).empty(); }

    Result<std::string> variable(int depth) {
        const bool has_braces = skip('{');
        const std::string name(take(std::ranges::find_if_not(rest_, is_name_letter) - rest_.begin()));
        if (name.empty() && !has_braces) return "$";
        const auto found = variables_.find(name);
        auto value = found != variables_.end() ? found->second : "";
        if (!has_braces || skip('}')) return value;
        const bool is_set = skip(':') ? !value.empty() : found != variables_.end();
        const auto form = take(1);
        auto other = TRY(text(depth + 1));
        if (form == "-") return is_set ? value : other;
        if (form == "+") return is_set ? other : "";
        if (form != "?") return fail("berm does not know the form ${{{}{}...}}. Give the value as an ARG", name, form);
        if (!is_set) return fail("{} is not set. Give it among the build's arguments", name);
        return value;
    }

    std::string_view rest_;
    const std::map<std::string, std::string>& variables_;
};

}  // namespace

std::string Instruction::str() const {
    std::string text;
    for (const char letter : verb) text += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    for (const auto& flag : flags) text += " " + flag;
    text += " " + rest + "\n";
    for (const auto& heredoc : heredocs) text += heredoc.body + heredoc.end + "\n";
    return text;
}

Result<DockerfileText> instructions_of(std::string_view text) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    if (contains(text, '\0')) return fail("it has NUL bytes. Save it as UTF-8");
    DockerfileText file{escape_in(text)};
    DockerfileLines lines(text);
    while (true) {
        std::string whole;
        Instruction instruction;
        while (const auto line = lines.next()) {
            if (trim(*line).empty() || trim(*line).starts_with('#')) continue;
            if (instruction.line == 0) instruction.line = lines.number();
            whole += line->substr(0, line->find_last_not_of(dockerfile_blanks) + 1);
            if (!trim(*line).ends_with(file.escape)) break;
            whole.pop_back();
        }
        if (instruction.line == 0) return file;
        auto rest = trim(whole);
        instruction.verb = lower_case(take_word(rest, file.escape));
        while (rest.starts_with("--")) instruction.flags.push_back(take_word(rest, file.escape));
        instruction.rest = rest;
        if (contains(split("run copy add", ' '), instruction.verb)) TRY(read_heredocs(instruction, lines, file.escape));
        if (!instruction.verb.empty()) file.instructions.push_back(std::move(instruction));
    }
}

Strings words_in(std::string_view text, char escape) {
    Strings words;
    for (text = trim(text); !text.empty();) words.push_back(take_word(text, escape));
    return words;
}

Result<std::string> expanded(std::string_view word, const std::map<std::string, std::string>& variables) {
    return Expansion(word, variables).text(0);
}

}  // namespace berm::inspect
