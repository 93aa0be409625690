#include "helpers/review/page/html.hpp"

#include <array>

#include "base/text.hpp"

namespace berm::review::page {
namespace {

// What a browser draws as nothing, or as a blank that is not the plain one.
bool is_unseen(char32_t code) {
    using Range = std::pair<char32_t, char32_t>;
    static constexpr auto ranges = std::to_array<Range>(
        {{0xa0, 0xa0},     {0xad, 0xad},     {0x34f, 0x34f},     {0x61c, 0x61c},     {0x115f, 0x1160},
         {0x1680, 0x1680}, {0x17b4, 0x17b5}, {0x180b, 0x180f},   {0x2000, 0x200f},   {0x2028, 0x202f},
         {0x205f, 0x206f}, {0x2800, 0x2800}, {0x3164, 0x3164},   {0xfe00, 0xfe0f},   {0xfeff, 0xfeff},
         {0xffa0, 0xffa0}, {0xfff0, 0xfffc}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a}, {0xe0000, 0xe0fff}});
    return code >= ranges.front().first &&
           std::ranges::any_of(ranges, [&](Range range) { return code >= range.first && code <= range.second; });
}

// Empty for a character that can stand for itself.
std::string spelling_of(std::string_view character, bool well_formed) {
    if (well_formed && !steers_terminal(character) && !is_unseen(code_point(character))) return {};
    if (character.size() == 1) return fmt::format("\\x{:02x}", static_cast<unsigned char>(character[0]));
    return fmt::format("\\u{{{:04x}}}", static_cast<std::uint32_t>(code_point(character)));
}

std::string_view entity_of(std::string_view character) {
    switch (character[0]) {
        case '&':
            return "&amp;";
        case '<':
            return "&lt;";
        case '>':
            return "&gt;";
        case '"':
            return "&quot;";
        case '\'':
            return "&#39;";
        default:
            return character;
    }
}

// Each run of spellings goes between `open` and `close`, which tells it from text that only looks like one.
std::string escaped(std::string_view bytes, std::string_view open, std::string_view close) {
    std::string markup;
    bool in_run = false;
    while (!bytes.empty()) {
        const auto length = utf8_length(bytes);
        const auto character = bytes.substr(0, std::max<std::size_t>(length, 1));
        const auto spelling = spelling_of(character, length != 0);
        if (in_run == spelling.empty()) markup += in_run ? close : open;
        in_run = !spelling.empty();
        markup += in_run ? std::string_view(spelling) : entity_of(character);
        bytes.remove_prefix(character.size());
    }
    if (in_run) markup += close;
    return markup;
}

}  // namespace

std::string_view start_of(std::string_view text, std::size_t longest) {
    if (text.size() <= longest) return text;
    for (std::size_t back = 1; back <= std::min<std::size_t>(3, longest); ++back) {
        if (utf8_length(text.substr(longest - back)) > back) return text.substr(0, longest - back);
    }
    return text.substr(0, longest);
}

Html Html::text(std::string_view bytes, std::size_t longest) {
    const auto kept = start_of(bytes, longest);
    Html html(escaped(kept, "<mark>", "</mark>"));
    if (kept.size() < bytes.size()) html.add("<mark>… {}</mark>", count_of(bytes.size() - kept.size(), "more byte"));
    return html;
}

Html Html::bare_text(std::string_view bytes) {
    return Html(escaped(start_of(bytes, longest_text), "", ""));
}

}  // namespace berm::review::page
