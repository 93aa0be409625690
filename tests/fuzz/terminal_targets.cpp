#include "boundary/escape_filter.hpp"
#include "commands/keyboard/answer_line.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

bool check_escape_filter(std::string_view input) {
    EscapeFilter filter;
    const auto out = filter.pass(input);
    EscapeFilter other;
    std::string cut_up;
    for (const auto piece : pieces_of(input)) cut_up += other.pass(piece);
    require(cut_up == out && other.restoration() == filter.restoration(), "cuts change nothing");
    require(EscapeFilter().pass(out + "end") == out + "end", "only whole sequences leave it");
    for (const char* harmful :
         {"\033]52", "\033]1337", "\033_", "\033^", "\033X", "\033k", "\033%", "\033[21t", "\033[5i", "\x05"})
        require(!has_text(out, harmful), "nothing reaches beyond the screen");
    for (std::string_view rest = out; !rest.empty(); rest.remove_prefix(utf8_length(rest))) {
        require(utf8_length(rest) != 0, "the output is UTF-8");
        require(!rest.starts_with('\xc2') || static_cast<unsigned char>(rest[1]) >= 0xa0, "it has no C1 control");
    }
    EscapeFilter terminal;
    terminal.pass(out + filter.restoration());
    require(terminal.screen() != EscapeFilter::Screen::alternate, "the user gets their screen back");
    return contains(out, '\033');
}

// A task can make the terminal send escape sequences, but no Enter.
bool gives_answer(std::string_view input, const std::vector<std::string_view>& pieces) {
    cli::AnswerLine line;
    std::string passed;
    for (const auto piece : pieces) {
        const bool is_entered = line.take(piece, passed) == cli::AnswerLine::Ending::entered;
        require(!is_entered || piece.find_first_of("\r\n") != std::string_view::npos, "only Enter gives an answer");
        require(inert(line.text()) == line.text() && passed.size() <= input.size(), "the line can be shown");
        if (is_entered) return line.take_choice().has_value();
    }
    return false;
}

// Here cuts do matter: an escape that comes alone is the key.
bool check_answer_line(std::string_view input) {
    return std::ranges::max({gives_answer(input, {input}), gives_answer(input, pieces_of(input))});
}

bool check_inert_text(std::string_view input) {
    const auto shown = inert(input);
    require(inert(shown) == shown && shown.find_first_of("\033\r\n") == std::string::npos, "inert text stays so");
    auto unwrapped = shown;
    std::ranges::replace(unwrapped, '\t', ' ');
    const auto lines = wrapped(input, 20);
    require(join(lines, "") == unwrapped, "wrapping loses nothing");
    for (const auto& line : lines) require(inert(line) == line, "no character is cut in two");
    return lines.size() > 1;
}

}  // namespace

Targets terminal_targets() {
    return {
        {"escape-filter",
         check_escape_filter,
         {"\033[?1049;25h\033[1;31mcaf\xc3\xa9\033[>1u\033[>4;2m\033[2;3r\033=\033(0\033[18t\033[21t\xc2\x9d",
          "\033]0;title\a\033]8;;a\033\\\033]52;c;aGk=\a\033P+q54\033\\\033_Gx\x18\033%@"}},
        {"answer-line", check_answer_line, {"\033[200~n\033[201~\033]11;y\a\033[Mabc\033OAyx\x7f\r"}},
        {"inert-text",
         check_inert_text,
         {"caf\xc3\xa9\t\033[m \xe6\x97\xa5\xe6\x9c\xac \xed\xa0\x80 \xf0\x9f\x98\x80 words\n"}},
    };
}

}  // namespace berm::fuzz
