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

}  // namespace berm
