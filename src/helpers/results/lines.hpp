#pragma once

// The small text functions that the parsers of test runners' output share.

#include "base/text.hpp"

namespace berm::results {

constexpr std::string_view decimal_digits = "0123456789";

// Visits each line, without its end and its colours.
inline void for_each_line(std::string_view text, const std::function<void(std::string_view)>& visit) {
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

// Drops the prefix from the text, if it starts so.
inline bool skip_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

// What is before the first mark; all of the text if there is none.
inline std::string_view before(std::string_view text, std::string_view mark) {
    return text.substr(0, text.find(mark));
}

// What is after the first mark; nothing if there is none.
inline std::string_view after(std::string_view text, std::string_view mark) {
    const auto at = text.find(mark);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

inline bool holds(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// How many of these letters the text starts with.
inline std::size_t length_of_run(std::string_view text, std::string_view letters) {
    return std::min(text.find_first_not_of(letters), text.size());
}

}  // namespace berm::results
