#include "helpers/inspect/stacks/words.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t longest_plain_word = 100;

bool is_letter_or_digit(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9');
}

bool is_made_of(std::string_view word, std::string_view also) {
    return !word.empty() && word.size() <= longest_plain_word &&
           std::ranges::all_of(word, [&](char letter) { return is_letter_or_digit(letter) || contains(also, letter); });
}

}  // namespace

bool mentions_any(std::string_view text, std::string_view list) {
    return std::ranges::any_of(split(list, ' '), [&](std::string_view part) { return mentions(text, part); });
}

bool is_one_of(std::string_view word, std::string_view list) {
    return contains(split(list, ' '), word);
}

bool has_word(std::string_view text, std::string_view list) {
    const auto wanted = split(list, ' ');
    return std::ranges::any_of(tokens_of(lower_case(text), ""),
                               [&](const std::string& word) { return contains(wanted, word); });
}

Strings tokens_of(std::string_view text, std::string_view also) {
    Strings tokens;
    bool is_within = false;
    for (const char letter : text) {
        const bool belongs = is_letter_or_digit(letter) || contains(also, letter);
        if (belongs && !is_within) tokens.emplace_back();
        if (belongs) tokens.back() += letter;
        is_within = belongs;
    }
    return tokens;
}

Strings quoted_in(std::string_view text) {
    Strings found;
    for (auto line : split(text, '\n')) {
        for (auto at = line.find_first_of("'\"#"); at != std::string_view::npos && line[at] != '#';
             at = line.find_first_of("'\"#")) {
            const auto end = line.find(line[at], at + 1);
            if (end == std::string_view::npos) break;
            found.emplace_back(line.substr(at + 1, end - at - 1));
            line.remove_prefix(end + 1);
        }
    }
    return found;
}

void add_once(Strings& list, const std::string& item) {
    if (!contains(list, item)) list.push_back(item);
}

bool is_plain_name(std::string_view name) {
    return is_made_of(name, "_-.:") && is_letter_or_digit(name.front());
}

bool is_plain_path(std::string_view path) {
    return is_made_of(path, "_-./") && !path.starts_with('-') && !path.starts_with('/') && !mentions(path, "..");
}

}  // namespace berm::stacks
