#pragma once

// The rules that say which commands a task may run, as berm sends them to the guest that applies them.

#include "base/text.hpp"
#include "base/units.hpp"

namespace berm {

// From the most lenient to the strictest.
enum class Answer : std::uint8_t { allow, ask, never };
inline constexpr std::array<std::string_view, 3> answer_names{"allow", "ask", "never"};

inline std::string_view name_of(Answer answer) {
    return answer_names.at(static_cast<std::size_t>(answer));
}

enum class Condition : std::uint8_t {
    none,
    names_a_package,
    writes_to_outer_database,
    deletes_outside,
    deletes_everything,
    names_credentials,
    names_docker_socket,
};

// presets/programs.toml explains the fields.
struct ProgramSyntax {
    std::string name;
    Strings also;
    std::string values;  // separated by blanks
    bool exact = false;
    bool any_order = false;
    Strings runs;
    Strings inline_options;
};

// presets/commands.toml explains the fields.
struct CommandRule {
    std::string name;
    Answer answer{};
    std::string commands;  // a pattern a line: as a list, they would slow every start
    Strings unless;
    Condition when{};
    std::string covers;
    std::string why;
    std::string instead;
    std::string source;   // where it was written; empty if it is built in
    bool trusted = true;  // an untrusted rule cannot make an unlisted command any easier to run
};

// The stand-in that a devcontainer's start commands find first. The rule against sudo lets it pass.
constexpr const char* sudo_of_start_commands = "/etc/berm/bin/sudo";

// What the conditions know of the sandbox.
struct Surroundings {
    std::string project;
    std::string home;
    Strings copied;                 // what the user showed on purpose
    std::vector<Port> host_ports;   // outside the sandbox, though on loopback
    bool reaches_database = false;  // a usual database port leads out
    Strings services;               // the host names of a Compose file's services, which are as disposable as the task
};

struct CommandRules {
    std::vector<ProgramSyntax> programs;
    std::vector<CommandRule> rules;
    Answer unlisted = Answer::allow;
    Answer unlisted_by_trusted = Answer::allow;  // for a command that only untrusted rules list
    Surroundings surroundings;

    // Whether the user or the project restricted anything, beyond the built-in rules.
    [[nodiscard]] bool has_own_restrictions() const {
        return unlisted != Answer::allow || std::ranges::any_of(rules, [](const CommandRule& rule) {
                   return !rule.source.empty() && rule.answer != Answer::allow;
               });
    }
};

}  // namespace berm
