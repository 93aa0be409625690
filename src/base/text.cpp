#include "base/text.hpp"

#include <fmt/core.h>

#include <charconv>
#include <utility>

namespace berm {

char32_t code_point(std::string_view character) {
    const unsigned lead_bits = character.size() == 1 ? 0x7fU : 0x7fU >> character.size();
    char32_t code = static_cast<unsigned char>(character[0]) & lead_bits;
    for (const char byte : character.substr(1)) code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3fU);
    return code;
}

bool steers_terminal(std::string_view character) {
    const auto code = code_point(character);
    const bool is_control = (code < 0x20 && code != '\t') || (code >= 0x7f && code <= 0x9f);
    return is_control || (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        const auto [piece, rest] = cut(text, separator);
        if (!piece.empty()) pieces.push_back(piece);
        text = rest;
    }
    return pieces;
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) return {text, {}};
    return {text.substr(0, at), text.substr(at + 1)};
}

std::string join(const Strings& pieces, std::string_view separator) {
    std::string joined;
    for (const auto& piece : pieces) {
        if (&piece != pieces.data()) joined += separator;
        joined += piece;
    }
    return joined;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    return value;
}

std::string_view field_of(std::string_view lines, std::string_view name) {
    for (const auto line : split(lines, '\n')) {
        if (line.size() > name.size() && line.starts_with(name) &&
            (line[name.size()] == ':' || line[name.size()] == ' ')) {
            return trim(line.substr(name.size() + 1));
        }
    }
    return {};
}

std::string count_of(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string some_of(const Strings& names) {
    constexpr std::size_t most_names = 8;
    constexpr std::size_t enough_width = 160;
    std::string text;
    std::size_t shown = 0;
    for (; shown < std::min(names.size(), most_names) && text.size() < enough_width; ++shown)
        text += (shown == 0 ? "" : ", ") + names[shown];
    return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

std::size_t utf8_length(std::string_view text) {
    if (text.empty()) return 0;
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
    const unsigned lead = byte(0);
    if (lead < 0x80) return 1;
    if (lead < 0xc2 || lead > 0xf4) return 0;
    const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
    if (text.size() < length) return 0;
    for (std::size_t at = 1; at < length; ++at) {
        if ((byte(at) & 0xc0) != 0x80) return 0;
    }
    const bool overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
    const bool out_of_range = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
    return overlong || out_of_range ? 0 : length;
}

std::string inert(std::string_view text) {
    std::string shown;
    shown.reserve(text.size());
    while (!text.empty()) {
        const auto length = utf8_length(text);
        const auto character = text.substr(0, std::max<std::size_t>(length, 1));
        if (length != 0 && !steers_terminal(character)) {
            shown += character;
        } else {
            for (const char byte : character) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
        }
        text.remove_prefix(character.size());
    }
    return shown;
}

Strings wrapped(std::string_view text, std::size_t width) {
    const auto shown = inert(text);
    Strings lines(1);
    std::size_t used = 0;
    for (std::string_view rest = shown; !rest.empty();) {
        const auto length = std::max<std::size_t>(utf8_length(rest), 1);
        // Only characters of three bytes or more can be wide.
        const std::size_t columns = length > 2 ? 2 : 1;
        if (used + columns > width) {
            // At a blank, unless that would waste half the line.
            auto& full = lines.back();
            const auto start = full.rfind(' ') + 1;
            auto word = start > 0 && full.size() - start < width / 2 ? full.substr(start) : "";
            full.resize(full.size() - word.size());
            used = word.size();
            lines.push_back(std::move(word));
        }
        lines.back() += rest.starts_with('\t') ? " " : rest.substr(0, length);
        used += columns;
        rest.remove_prefix(length);
    }
    return lines;
}

void Records::feed(std::string_view bytes) {
    for (; contains(bytes, separator_); bytes = cut(bytes, separator_).second)
        take_(std::exchange(partial_, {}).append(cut(bytes, separator_).first));
    partial_ += bytes;
}

void Records::finish() {
    if (!partial_.empty()) take_(std::exchange(partial_, {}));
}

std::string shell_words(const Strings& words) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    Strings quoted;
    for (const auto& word : words) {
        if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
            quoted.push_back(word);
            continue;
        }
        std::string text = "'";
        for (const char letter : word) text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
        quoted.push_back(text + "'");
    }
    return join(quoted, " ");
}

}  // namespace berm
