#pragma once

// Reduces the many ways to spell one command to a program, its options and its operands.

#include <span>

#include "base/result.hpp"
#include "protocol/command_rules.hpp"

namespace berm {

// One way to read an exec: `python3 -m pip install` is both python and pip.
struct Reading {
    std::string program;
    std::span<const std::string> arguments;
    const ProgramSyntax* syntax = nullptr;
    std::string subcommand;  // git-push is `git push`
    // Either of these suggests that the program is one of the project's own scripts.
    bool has_suffix = false;
    bool is_relative = false;
};

// With `*`, `?` and `[]` as in a shell.
bool is_like(std::string_view pattern, std::string_view text);

// The letters of "-rf". Longer words are options of their own, as find's "-delete" is.
std::string_view letters_of(std::string_view option, std::size_t most);

// The name that rules know a program by: no folder, script suffix, package scope or version.
std::string program_name(std::string_view path, const std::vector<ProgramSyntax>& programs);

// Adds the reading of a program with these arguments, and those of what it runs in turn.
void add_readings(std::string_view path, std::span<const std::string> arguments,
                  const std::vector<ProgramSyntax>& programs, std::vector<Reading>& readings);

struct SortedArguments {
    struct Option {
        std::string_view name;
        std::optional<std::string_view> value;
    };
    struct Operand {
        std::string_view text;
        bool may_be_value = false;  // of the option before it
        std::size_t position = 0;
    };
    std::vector<Option> options;
    std::vector<Operand> operands;

    explicit SortedArguments(const Reading& reading);
};

}  // namespace berm
