#include "helpers/results/lines.hpp"

namespace berm::results {

void for_each_line(std::string_view text, const std::function<void(std::string_view)>& visit) {
    std::string plain;
    while (!text.empty()) {
        auto [line, rest] = cut(text, '\n');
        text = rest;
        while (line.ends_with('\r')) line.remove_suffix(1);
        plain.clear();
        for (auto start = line.find('\033'); start != std::string_view::npos; start = line.find('\033')) {
            plain += line.substr(0, start);
            line.remove_prefix(std::min(line.find_first_not_of("[(0123456789;:?", start + 1), line.size() - 1) + 1);
        }
        visit(plain.append(line));
    }
}

bool skip_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view before(std::string_view text, std::string_view mark) {
    return text.substr(0, text.find(mark));
}

std::string_view after(std::string_view text, std::string_view mark) {
    const auto at = text.find(mark);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

bool holds(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::size_t length_of_run(std::string_view text, std::string_view letters) {
    return std::min(text.find_first_not_of(letters), text.size());
}

}  // namespace berm::results
