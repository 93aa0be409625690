#include "verdict/loop/steps.hpp"

namespace berm {
namespace {

constexpr std::size_t most_steps = 1000;

std::string_view without_marker(std::string_view line) {
    const auto [first, rest] = cut(line, ' ');
    const bool is_number =
        (first.ends_with('.') || first.ends_with(')')) && parse_unsigned(first.substr(0, first.size() - 1));
    if (first != "-" && first != "*" && !is_number) return line;
    const auto item = trim(rest);
    return item.starts_with("[ ] ") ? trim(item.substr(4)) : item;
}

}  // namespace

Result<Strings> parse_steps(std::string_view text, std::string_view file_name) {
    if (contains(text, '\0')) return fail("{} is UTF-16 or binary. Save it as UTF-8 text", file_name);
    std::string lines(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
    std::ranges::replace(lines, '\r', '\n');
    Strings steps;
    // A whole list may be indented.
    std::size_t margin = 0;
    for (const auto line : split(lines, '\n')) {
        const auto content = trim(line);
        const auto indent = line.find_first_not_of(" \t");
        if (content.empty() || (content.starts_with('#') && (steps.empty() || indent <= margin))) continue;
        if (!steps.empty() && indent > margin) {
            steps.back() += fmt::format("\n{}", content);
        } else if (const auto prompt = without_marker(content); !prompt.empty()) {
            steps.emplace_back(prompt);
            margin = indent;
        }
    }
    if (steps.empty()) return fail("{} has no steps. Write one prompt a line", file_name);
    if (steps.size() > most_steps) return fail("{} has more than {} steps. Split it", file_name, most_steps);
    return steps;
}

}  // namespace berm
