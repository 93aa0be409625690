#include "commands/keyboard/pasted_paths.hpp"

#include <array>
#include <cctype>

#include "base/encoding.hpp"

namespace berm::cli {
namespace {

constexpr std::string_view paste_blanks = " \t\r\n";

// Nothing for a word that is no path of this machine.
std::optional<std::string> path_in_word(std::string word) {
    for (const std::string_view scheme : {"file:///", "file://localhost/"}) {
        if (word.starts_with(scheme)) word = percent_decoded(word.substr(scheme.size() - 1));
    }
    const bool is_path = word.starts_with('/') || word.starts_with("~/");
    const bool has_controls = std::ranges::any_of(word, [](unsigned char byte) { return byte < ' '; });
    return is_path && !has_controls ? std::optional(word) : std::nullopt;
}

// Moves `at` past one word. Nothing if a quote stays open.
std::optional<std::string> take_shell_word(std::string_view text, std::size_t& at) {
    std::string word;
    char quote = 0;
    for (; at < text.size() && (quote != 0 || !contains(paste_blanks, text[at])); ++at) {
        const char letter = text[at];
        const bool may_escape = at + 1 < text.size() &&
                                (quote == 0 || (quote == '"' && contains(std::string_view("\"\\$`"), text[at + 1])));
        if (letter == '\\' && may_escape) {
            word += text[++at];
        } else if (quote == 0 && (letter == '\'' || letter == '"')) {
            quote = letter;
        } else if (letter == quote) {
            quote = 0;
        } else {
            word += letter;
        }
    }
    return quote == 0 ? std::optional(word) : std::nullopt;
}

std::optional<std::string> take_bare_line(std::string_view text, std::size_t& at) {
    const auto line = trim(text.substr(at, text.find_first_of("\r\n", at) - at));
    at += std::max<std::size_t>(line.size(), 1);
    return std::string(line);
}

}  // namespace

bool may_begin_paths(std::string_view text) {
    const auto start = text.substr(std::min(text.find_first_not_of(" \t\r\n'\""), text.size()));
    return std::ranges::any_of(std::array<std::string_view, 3>{"/", "~/", "file://"}, [&](std::string_view opening) {
        return start.starts_with(opening) || opening.starts_with(start);
    });
}

std::vector<std::vector<PastedPath>> readings_of(std::string_view text) {
    std::vector<std::vector<PastedPath>> readings;
    for (const auto take : {take_shell_word, take_bare_line}) {
        std::vector<PastedPath> paths;
        for (std::size_t at = 0; (at = text.find_first_not_of(paste_blanks, at)) != std::string_view::npos;) {
            const auto begin = at;
            const auto path = path_in_word(take(text, at).value_or(""));
            if (!path) {
                paths.clear();
                break;
            }
            paths.push_back({*path, begin, at});
        }
        if (!paths.empty()) readings.push_back(std::move(paths));
    }
    return readings;
}

std::string plain_name_for(std::string_view name) {
    std::string plain(name);
    const auto is_special = [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '.' && letter != '-';
    };
    std::ranges::replace_if(plain, is_special, '_');
    return plain;
}

bool is_picture(std::string_view start) {
    using namespace std::string_view_literals;
    const auto has = [&](std::size_t at, std::string_view mark) {
        return start.size() >= at && start.substr(at).starts_with(mark);
    };
    const auto is_brand = [&](std::string_view brand) { return has(4, "ftyp") && has(8, brand); };
    return has(0, "\x89PNG\r\n\x1a\n") || has(0, "\xff\xd8\xff") || has(0, "GIF87a") || has(0, "GIF89a") ||
           (has(0, "RIFF") && has(8, "WEBP")) || (has(0, "BM") && has(6, "\0\0\0\0"sv)) || has(0, "II*\0"sv) ||
           has(0, "MM\0*"sv) || std::ranges::any_of(std::array{"avif", "heic", "heix", "mif1"}, is_brand);
}

}  // namespace berm::cli
