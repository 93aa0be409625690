#include "commands/copy_operands.hpp"

#include "base/files.hpp"

namespace berm::cli {
namespace {

// As for scp, a slash before the colon makes it a file's name.
bool names_a_task(const std::string& word) {
    const auto name = cut(word, ':').first;
    return contains(word, ':') && !name.empty() && !contains(name, '/');
}

}  // namespace

Result<Arguments> with_copy_operands(Arguments arguments) {
    auto words = std::exchange(arguments.tasks, {});
    append(words, arguments.command);
    if (words.size() != 2 || contains(words, "") || names_a_task(words[0]) == names_a_task(words[1])) {
        return fail(
            "give one path of the host and one TASK:PATH, as in `berm cp notes.md TASK:docs/` or `berm cp TASK:out.txt "
            ".`. Put ./ before a file's name that has a colon");
    }
    for (auto& word : words) {
        if (names_a_task(word)) {
            arguments.tasks.emplace_back(cut(word, ':').first);
        } else if (!word.starts_with('/')) {
            word.insert(0, TRY(real_path(".")).str() + "/");
        }
    }
    arguments.command = std::move(words);
    return arguments;
}

}  // namespace berm::cli
