#include "command_rules/patterns.hpp"

namespace berm {
namespace {

using Operands = std::vector<SortedArguments::Operand>;

bool has_option(const SortedArguments& given, const SortedArguments::Option& wanted) {
    const auto is_it = [&](const SortedArguments::Option& option) {
        return is_like(wanted.name, option.name) &&
               (!wanted.value || is_like(*wanted.value, option.value.value_or("")));
    };
    if (std::ranges::any_of(given.options, is_it)) return true;
    const auto letters = letters_of(wanted.name, 3);
    return !letters.empty() && !wanted.value && std::ranges::all_of(letters, [&](char letter) {
        return std::ranges::any_of(given.options,
                                   [&](const auto& option) { return contains(letters_of(option.name, 5), letter); });
    });
}

// How many operands the wanted ones take up, at the least.
std::optional<std::size_t> match_operands(const Operands& wanted, const Operands& given, bool skips_values) {
    std::vector<bool> reached(given.size() + 1);
    reached[0] = true;
    for (const auto& word : wanted) {
        for (std::size_t at = 0; at < given.size(); ++at) {
            if (reached[at] && (word.text == "**" || (skips_values && given[at].may_be_value))) reached[at + 1] = true;
        }
        if (word.text == "**") continue;
        for (auto at = given.size(); at > 0; --at)
            reached[at] = reached[at - 1] && is_like(word.text, given[at - 1].text);
        reached[0] = false;
    }
    const auto first = std::ranges::find(reached, true);
    return first == reached.end() ? std::nullopt : std::optional<std::size_t>(first - reached.begin());
}

bool match_targets(const Operands& wanted, const Operands& given, Doubt doubt) {
    const auto is_given = [&](const auto& word) {
        return std::ranges::any_of(given, [&](const auto& target) { return is_like(word.text, target.text); });
    };
    // Allowing `make test` does not allow `make test deploy`.
    const auto is_wanted = [&](const auto& target) {
        return contains(target.text, '=') || parse_unsigned(target.text) ||
               std::ranges::any_of(wanted, [&](const auto& word) { return is_like(word.text, target.text); });
    };
    return std::ranges::all_of(wanted, is_given) &&
           (doubt == Doubt::matches || wanted.empty() || std::ranges::all_of(given, is_wanted));
}

}  // namespace

Result<Strings> split_command(std::string_view text) {
    Strings words;
    char quote = 0;
    bool in_word = false;
    for (const char letter : text) {
        if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (quote == 0 && (letter == '"' || letter == '\'')) {
            quote = letter;
        } else if (letter == quote && quote != 0) {
            quote = 0;
        } else {
            words.back() += letter;
        }
    }
    if (quote != 0) return fail("the quote is never closed. Add a {}", quote);
    return words;
}

Result<std::string> normal_pattern(std::string_view text, const std::vector<ProgramSyntax>& programs) {
    text = trim(text);
    const auto words = TRY(split_command(text));
    const auto typed_program = text.substr(0, text.find_first_of(" \t"));
    if (words.empty() || words.size() > 32 || inert(text) != text || words.front() != typed_program ||
        text.starts_with('-') || typed_program.ends_with('/') || contains(typed_program, '='))
        return fail("give a program and its first words, such as \"terraform destroy\"");
    const auto is_operator = [](const std::string& word) {
        return contains(Strings{"|", "||", "&&", ";", "&", ">", ">>", "<"}, word);
    };
    if (std::ranges::any_of(words, is_operator))
        return fail("'{}' is a shell's line, and a rule sees one program at a time. Name one program", text);
    const auto program = program_name(typed_program, programs);
    if (program.empty()) return fail("'{}' names no program", text);
    const auto rest = trim(text.substr(typed_program.size()));
    return rest.empty() ? program : fmt::format("{} {}", program, rest);
}

bool is_about(std::string_view pattern, std::string_view program) {
    return is_like(cut(pattern, ' ').first, program);
}

std::optional<Strings> match_pattern(std::string_view pattern, const Reading& reading, Doubt doubt) {
    if (pattern == "*") return Strings{};
    if (!is_about(pattern, reading.program)) return std::nullopt;
    const auto words = split_command(cut(pattern, ' ').second).value_or(Strings{});
    const SortedArguments wanted(Reading{.arguments = words, .syntax = reading.syntax});
    const SortedArguments given(reading);
    if (!std::ranges::all_of(wanted.options, [&](const auto& option) { return has_option(given, option); }))
        return std::nullopt;
    if (reading.syntax != nullptr && reading.syntax->any_order)
        return match_targets(wanted.operands, given.operands, doubt) ? std::optional(Strings{}) : std::nullopt;
    const auto taken = match_operands(wanted.operands, given.operands, doubt == Doubt::matches);
    if (!taken) return std::nullopt;
    Strings rest;
    for (auto at = *taken; at < given.operands.size(); ++at) rest.emplace_back(given.operands[at].text);
    return rest;
}

}  // namespace berm
