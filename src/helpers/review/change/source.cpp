#include "helpers/review/change/source.hpp"

#include "helpers/review/change/patterns.hpp"
#include "helpers/review/scan/contents.hpp"

namespace berm::review::change {
namespace {

constexpr auto nowhere = std::string_view::npos;

enum class Syntax : std::uint8_t { unknown, hash, slash, script, rust };

Syntax syntax_of(const Path& path) {
    if (named("hash_comments").is_in(path)) return Syntax::hash;
    if (named("script").is_in(path)) return Syntax::script;
    if (named("rust").is_in(path)) return Syntax::rust;
    return named("slash_comments").is_in(path) ? Syntax::slash : Syntax::unknown;
}

class Lexer {
public:
    Lexer(Syntax syntax, std::string_view text) : syntax_(syntax), text_(text) {}

    Lexed run() {
        Lexed lexed{std::string(text_), std::string(text_)};
        char previous = '\n';
        for (std::size_t at = 0; syntax_ != Syntax::unknown && at < text_.size();) {
            if (const auto end = comment_end(at); end != at) {
                for (; at < end; ++at) lexed.uncommented[at] = lexed.code[at] = text_[at] == '\n' ? '\n' : ' ';
            } else if (const auto last = closing_quote(at, previous); last != nowhere) {
                lexed.code.replace(at + 1, last - at - 1, last - at - 1, ' ');
                lexed.code[at] = lexed.code[last] = previous = '"';
                at = last + 1;
            } else {
                // Python and JavaScript also end a line at a lone CR.
                if (text_[at] == '\r') lexed.uncommented[at] = lexed.code[at] = '\n';
                if (text_[at] != ' ' && text_[at] != '\t') previous = text_[at];
                ++at;
            }
        }
        return lexed;
    }

private:
    [[nodiscard]] std::size_t comment_end(std::size_t at) const {
        const auto rest = text_.substr(at);
        if (rest.starts_with(syntax_ == Syntax::hash ? "#" : "//"))
            return std::min(text_.find_first_of("\r\n", at), text_.size());
        if (syntax_ == Syntax::hash || !rest.starts_with("/*")) return at;
        return std::min(text_.find("*/", at + 2), text_.size() - 2) + 2;
    }

    // The last byte of the string that starts here, if one does.
    std::size_t closing_quote(std::size_t at, char previous) {
        const auto rest = text_.substr(at);
        const char mark = rest.front();
        if (syntax_ == Syntax::rust) return closing_rust_quote(at);
        if (syntax_ != Syntax::script && (rest.starts_with(R"(""")") || rest.starts_with("'''")))
            return closing(at, rest.substr(0, 3), Reach::file);
        if (mark == '`' && syntax_ != Syntax::hash) return closing(at, "`", Reach::file);
        const bool starts_regex =
            mark == '/' && syntax_ == Syntax::script && contains(std::string_view("(,=:[!&|?;\n"), previous);
        return mark == '"' || mark == '\'' || starts_regex ? closing(at, rest.substr(0, 1), Reach::line) : nowhere;
    }

    std::size_t closing_rust_quote(std::size_t at) {
        const auto rest = text_.substr(at);
        // In a raw string a backslash is only itself. One that never closes runs to the end.
        if (const auto quote = rest.substr(0, 8).find_first_not_of('#', 1);
            rest[0] == 'r' && quote != nowhere && rest[quote] == '"') {
            const auto closer = "\"" + std::string(quote - 1, '#');
            return at + std::min(rest.find(closer, quote + 1), rest.size() - closer.size()) + closer.size() - 1;
        }
        if (rest.starts_with('"')) return closing(at, "\"", Reach::file);
        // A lifetime has no closing quote.
        const bool is_character = rest.starts_with("'\\") || (rest.size() > 2 && rest[0] == '\'' && rest[2] == '\'');
        return is_character ? closing(at, "'", Reach::line) : nowhere;
    }

    enum class Reach : std::uint8_t { line, file };
    std::size_t closing(std::size_t start, std::string_view quote, Reach reach) {
        // Searching again from each quote of a text that closes none would take the square of its length.
        auto& searched = unclosed_until_[quote];
        if (start < searched) return nowhere;
        auto at = start + quote.size();
        for (; at < text_.size() && (reach == Reach::file || text_[at] != '\n'); at += text_[at] == '\\' ? 2 : 1) {
            if (text_.substr(at).starts_with(quote)) return at + quote.size() - 1;
        }
        searched = at;
        return nowhere;
    }

    Syntax syntax_;
    std::string_view text_;
    std::map<std::string_view, std::size_t> unclosed_until_;
};

}  // namespace

std::string decoded(std::string_view bytes) {
    const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
    auto text = is_utf16 ? scan::from_utf16(bytes) : std::string(bytes);
    std::size_t kept = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\r' || text[at + 1] != '\n') text[kept++] = text[at];
    }
    text.resize(kept);
    return text;
}

bool is_binary(std::string_view text) {
    return text.find('\0') != nowhere;
}

Lexed lex(const Path& path, std::string_view text) {
    return Lexer(syntax_of(path), text).run();
}

std::string_view line_around(std::string_view text, std::size_t offset) {
    constexpr std::size_t reach = 200;
    const auto from = offset - std::min(offset, reach);
    const auto start = from + (text.substr(from, offset - from).rfind('\n') + 1);
    return text.substr(start, offset - start + cut(text.substr(offset, reach), '\n').first.size());
}

std::string without_layout(std::string_view text) {
    std::string kept;
    for (const char letter : text) {
        if (!contains(std::string_view(" \t\r\n,;()\\"), letter))
            kept += letter == '\'' || letter == '`' ? '"' : letter;
    }
    return kept;
}

std::uint32_t LineCounter::line_at(std::size_t offset) {
    for (; counted_ < std::min(offset, text_.size()); ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
}

}  // namespace berm::review::change
