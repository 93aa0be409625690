#include "task/launch/shell_line.hpp"

#include <array>

namespace berm {
namespace {

constexpr std::array interpreters{"sh",     "bash",    "dash", "zsh",  ".",   "source",
                                  "python", "python3", "node", "ruby", "perl"};
constexpr std::array prefixes{"exec", "env", "time", "command", "!"};

void blank_out(std::string& text, std::string_view letters, char blank) {
    std::ranges::replace_if(text, [&](char letter) { return contains(letters, letter); }, blank);
}

}  // namespace

Strings words_of_command(std::string command) {
    blank_out(command, ";&|()<>'\"=\t\n", ' ');
    const auto words = split(command, ' ');
    return {words.begin(), words.end()};
}

std::vector<Path> scripts_of_command(std::string command) {
    blank_out(command, ";&|()", '\n');
    blank_out(command, "'\"\t", ' ');
    std::vector<Path> scripts;
    Path folder;
    for (const auto simple : split(command, '\n')) {
        auto words = split(simple, ' ');
        std::erase_if(words, [](std::string_view word) {
            return contains(word, '=') || contains(prefixes, word) || (word.starts_with('-') && word != "-m");
        });
        if (words.empty()) continue;
        const auto second = words.size() > 1 && words[1] != "-m" ? Path(words[1]) : Path();
        if (words[0] == "cd") {
            folder = second.is_absolute() ? second : folder / second;
            continue;
        }
        const auto direct = contains(words[0], '/') ? Path(words[0]) : Path();
        const auto& script = contains(interpreters, Path(words[0]).name()) ? second : direct;
        if (!script.empty() && !script.is_absolute()) scripts.push_back((folder / script).normal());
    }
    return scripts;
}

}  // namespace berm
