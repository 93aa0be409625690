#include "base/git_text.hpp"

namespace berm {

std::string nul_terminated(const std::vector<Path>& paths) {
    std::string list;
    for (const auto& path : paths) list += path.str() + '\0';
    return list;
}

std::string git_quoted(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\' || letter == '\n') result += '\\';
        result += letter == '\n' ? 'n' : letter;
    }
    return result + '"';
}

std::string_view after_fields(std::string_view line, int count) {
    while (count-- > 0) line = cut(line, ' ').second;
    return line;
}

std::string as_import_lines(std::string_view raw_changes) {
    const auto pieces = split(raw_changes, '\0');
    // Removals go first: a file may have become a folder.
    std::string removals;
    std::string additions;
    for (std::size_t at = 0; at + 1 < pieces.size(); at += 2) {
        const auto fields = split(pieces[at], ' ');
        const auto path = git_quoted(pieces[at + 1]);
        if (fields.at(4) == "D") removals += fmt::format("D {}\n", path);
        if (fields.at(4) != "D") additions += fmt::format("M {} {} {}\n", fields.at(1), fields.at(3), path);
    }
    return removals + additions;
}

}  // namespace berm
