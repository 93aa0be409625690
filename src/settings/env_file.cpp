#include "settings/env_file.hpp"

#include <fcntl.h>

#include <cctype>

#include "base/files.hpp"

namespace berm {
namespace {

std::string with_unix_line_ends(std::string_view text) {
    std::string clean;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (!text.substr(at).starts_with("\r\n")) clean += text[at] == '\r' ? '\n' : text[at];
    }
    return clean;
}

void skip_blanks(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Takes the rest of the line, and returns it without its comment.
std::string_view take_line(std::string_view& text) {
    const auto [line, rest] = cut(text, '\n');
    text = rest;
    return trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

Result<std::string> take_quoted(std::string_view& text) {
    const char quote = text.front();
    std::string value;
    for (std::size_t at = 1; at < text.size(); ++at) {
        if (text[at] == quote) {
            text.remove_prefix(at + 1);
            const auto after = take_line(text);
            if (!after.empty() && !after.starts_with('#'))
                return fail("there is text after the closing quote. Remove it, or move the quote");
            return value;
        }
        const auto escape = quote == '"' && text[at] == '\\' && at + 1 < text.size()
                                ? std::string_view("nrt\"\\$").find(text[at + 1])
                                : std::string_view::npos;
        if (escape == std::string_view::npos) {
            value += text[at];
        } else {
            value += std::string_view("\n\r\t\"\\$")[escape];
            ++at;
        }
    }
    return fail("the quote is never closed. Add a {}", quote);
}

Result<std::string> take_entry(std::string_view& text) {
    if (text.starts_with("export ") || text.starts_with("export\t")) text.remove_prefix(6);
    skip_blanks(text);
    const std::string name(text.substr(0, text.find_first_of("= \t\n")));
    text.remove_prefix(name.size());
    const auto bad = fail("this is not NAME=VALUE. A name has letters, digits and '_', and a comment starts with '#'");
    if (!is_variable_name(name)) return bad;

    auto ahead = text;
    skip_blanks(ahead);
    if (!ahead.starts_with('=')) return take_line(text).empty() ? Result<std::string>(name) : bad;
    text = ahead = ahead.substr(1);
    skip_blanks(ahead);
    if (!ahead.starts_with('"') && !ahead.starts_with('\'')) return name + "=" + std::string(take_line(text));
    text = ahead;
    return name + "=" + TRY(take_quoted(text));
}

}  // namespace

bool is_variable_name(std::string_view name) {
    const auto allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
           std::ranges::all_of(name, allowed);
}

Result<Strings> parse_env_file(std::string_view text, std::string_view file_name) {
    if (contains(text, '\0')) return fail("{} is UTF-16 or binary. Save it as UTF-8 text", file_name);
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    const auto clean = with_unix_line_ends(text);
    Strings entries;
    for (std::string_view rest = clean; skip_blanks(rest), !rest.empty();) {
        if (rest.starts_with('#') || rest.starts_with('\n')) {
            take_line(rest);
            continue;
        }
        const auto* start = rest.data();
        auto entry = take_entry(rest);
        if (!entry)
            return fail("{}:{}: {}", file_name, 1 + std::count(clean.data(), start, '\n'), entry.error().message);
        entries.push_back(std::move(*entry));
    }
    return entries;
}

Result<Strings> read_env_file(const Path& path) {
    constexpr std::size_t largest = 1U << 20U;
    const auto file = open_file(path, O_RDONLY);
    if (!file) return fail("--env-file: {}", file.error().message);
    std::string text;
    while (text.size() <= largest) {
        const auto piece = read_some(file->get());
        if (!piece) return system_failure("read", path.str());
        if (piece->empty()) return parse_env_file(text, path.str());
        text += *piece;
    }
    return fail("{} is over 1M, too large for an environment. Show it as a file with --copy", path);
}

}  // namespace berm
