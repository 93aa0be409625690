#include "tiers/last_lines.hpp"

#include <span>

#include "base/text.hpp"

namespace berm {

std::string last_lines(std::string_view output) {
    constexpr std::size_t most_lines = 6;
    constexpr std::size_t longest_line = 400;
    Strings lines;
    for (const auto line : split(output, '\n')) {
        if (!trim(line).empty()) lines.emplace_back(trim(line).substr(0, longest_line));
    }
    // A panic's reason comes before pages of registers.
    auto end = std::ranges::find_if(
        lines, [](const std::string& line) { return line.find("Kernel panic") != std::string::npos; });
    if (end != lines.end()) lines.erase(end + 1, lines.end());
    const auto last = std::span(lines).last(std::min(lines.size(), most_lines));
    return join({last.begin(), last.end()}, " | ");
}

}  // namespace berm
