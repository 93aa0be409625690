#include "command_rules/spelling.hpp"

#include <fnmatch.h>

namespace berm {
namespace {

constexpr std::size_t most_readings = 16;
constexpr std::string_view wildcards = "*?[";
// No program takes a value after these options.
constexpr std::array plain_flags{"-q",       "-y",       "--quiet",   "--silent", "--verbose",  "--debug",
                                 "--locked", "--frozen", "--offline", "--yes",    "--recursive"};

std::string_view bare_name(std::string_view path) {
    auto name = path.substr(path.rfind('/') + 1);
    // A login shell's name starts with a dash.
    if (name.starts_with('-')) name.remove_prefix(1);
    name = name.substr(0, std::min(name.find('@', 1), name.find("==")));
    for (const std::string_view suffix : {".js", ".cjs", ".mjs", ".py", ".exe", ".__main__"}) {
        if (name.ends_with(suffix) && name != suffix) name.remove_suffix(suffix.size());
    }
    if (const auto dash = name.find_last_not_of("0123456789.");
        dash != std::string_view::npos && dash != 0 && dash + 1 < name.size() && name[dash] == '-')
        name = name.substr(0, dash);
    return name;
}

const ProgramSyntax* syntax_of(std::string_view name, const std::vector<ProgramSyntax>& programs) {
    const auto is_other_name = [&](const std::string& other) { return is_like(other, name); };
    for (const auto& program : programs) {
        if (program.name == name || std::ranges::any_of(program.also, is_other_name)) return &program;
    }
    return nullptr;
}

bool takes_value(const ProgramSyntax& syntax, std::string_view option) {
    const auto listed = split(syntax.values, ' ');
    // The last letter of a cluster may take a value, as in `pip install -qr FILE`.
    const auto letters = letters_of(option, 3);
    return contains(listed, option) || (!letters.empty() && contains(listed, std::string{'-', letters.back()}));
}

// The program that a runner is told to run, and where its arguments begin.
std::optional<std::pair<std::string_view, std::size_t>> find_inner(const Reading& runner) {
    const auto& syntax = *runner.syntax;
    const auto& arguments = runner.arguments;
    const auto operands = SortedArguments(runner).operands;
    const auto first_operand = operands.empty() ? arguments.size() : operands.front().position;
    for (std::size_t at = 0; at < first_operand; ++at) {
        const std::string_view option = arguments[at];
        if (syntax.name == "python" && option.starts_with("-m") && option.size() > 2)
            return {{option.substr(2), at + 1}};
        // The option for inline code may be in a cluster, as in `sh -ec`.
        const auto is_inline = [&](const std::string& known) {
            return option == known || (known.size() == 2 && contains(letters_of(option, 5), known.back()));
        };
        if (option.starts_with('-') && std::ranges::any_of(syntax.inline_options, is_inline)) return std::nullopt;
    }
    for (const auto& subcommand : syntax.runs) {
        const auto words = split(subcommand, ' ');
        if (operands.size() > words.size() &&
            std::equal(words.begin(), words.end(), operands.begin(),
                       [](std::string_view word, const auto& operand) { return word == operand.text; }))
            return {{operands[words.size()].text, operands[words.size()].position + 1}};
    }
    return std::nullopt;
}

}  // namespace

bool is_like(std::string_view pattern, std::string_view text) {
    if (pattern == text || pattern == "*") return true;
    if (pattern.empty() || (!text.starts_with(pattern.front()) && !contains(wildcards, pattern.front()))) return false;
    const auto wildcard = pattern.find_first_of(wildcards);
    if (wildcard == std::string_view::npos || !text.starts_with(pattern.substr(0, wildcard))) return false;
    return fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

std::string_view letters_of(std::string_view option, std::size_t most) {
    if (option.starts_with("--") || option.size() > most + 1) return {};
    return option.substr(1);
}

std::string program_name(std::string_view path, const std::vector<ProgramSyntax>& programs) {
    const auto name = bare_name(path);
    const auto* syntax = syntax_of(name, programs);
    return syntax != nullptr ? syntax->name : std::string(name);
}

void add_readings(std::string_view path, std::span<const std::string> arguments,
                  const std::vector<ProgramSyntax>& programs, std::vector<Reading>& readings) {
    const auto name = bare_name(path);
    const auto* syntax = syntax_of(name, programs);
    Reading reading{syntax != nullptr ? syntax->name : std::string(name), arguments, syntax};
    const auto is_same = [&](const Reading& known) {
        return known.program == reading.program && known.arguments.size() == arguments.size();
    };
    if (readings.size() >= most_readings || std::ranges::any_of(readings, is_same)) return;

    reading.has_suffix = (path.ends_with(".js") || path.ends_with(".py")) && reading.syntax == nullptr;
    reading.is_relative = contains(path, '/') && !path.starts_with('/');
    readings.push_back(reading);
    if (reading.program.starts_with("git-"))
        readings.push_back({"git", arguments, syntax_of("git", programs), reading.program.substr(4)});
    if (reading.syntax == nullptr || reading.syntax->runs.empty()) return;
    if (const auto inner = find_inner(reading))
        add_readings(inner->first, arguments.subspan(inner->second), programs, readings);
}

SortedArguments::SortedArguments(const Reading& reading) {
    if (!reading.subcommand.empty()) operands.push_back({reading.subcommand});
    const auto* syntax = reading.syntax;
    bool ended = false;
    bool after_option = false;
    for (std::size_t at = 0; at < reading.arguments.size(); ++at) {
        const std::string_view word = reading.arguments[at];
        const bool may_be_value = std::exchange(after_option, false);
        // "+nightly" picks cargo's toolchain.
        if (ended || word.size() < 2 || !(word.starts_with('-') || (word.starts_with('+') && operands.empty()))) {
            operands.push_back({word, may_be_value, at});
        } else if (word == "--") {
            ended = true;
        } else if (contains(word, '=')) {
            options.push_back({cut(word, '=').first, cut(word, '=').second});
        } else if (syntax != nullptr && takes_value(*syntax, word) && at + 1 < reading.arguments.size()) {
            options.push_back({word, reading.arguments[++at]});
        } else {
            options.push_back({word});
            after_option = (syntax == nullptr || !syntax->exact) && !contains(plain_flags, word);
        }
    }
}

}  // namespace berm
