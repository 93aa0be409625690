#pragma once

// What describes one of berm's commands. The tiers have a few commands of their own.

#include "base/result.hpp"
#include "settings/settings.hpp"

namespace berm {

// What was typed after a command's name.
struct Arguments {
    Options options;  // the command's own
    Options sandbox;  // the settings
    Strings tasks;
    std::string operand;
    Strings command;  // what follows "--"

    [[nodiscard]] std::optional<std::string> task() const {
        return tasks.empty() ? std::nullopt : std::optional(tasks.front());
    }
};

enum class TaskWords : std::uint8_t { none, one, many, agent };
enum class CommandWords : std::uint8_t { none, optional, required };

enum class SandboxUse : std::uint8_t { none, starts, judges, describes };
// What of a laptop's checkout a command needs on the rig.
enum class CheckoutUse : std::uint8_t {
    none,
    compares,  // its present state, if the rig has the project at all
    reads,
};

struct Command {
    const char* name = "";
    const char* summary = "";
    Result<int> (*run)(const Arguments&) = nullptr;
    TaskWords tasks = TaskWords::none;
    CommandWords command = CommandWords::none;
    std::vector<OptionSpec> options;
    SandboxUse sandbox = SandboxUse::none;  // unless none, every setting is an option of the command
    const char* operand = nullptr;          // the name of a word that must come last
    bool has_project = true;                // if so, the command takes --repo
    CheckoutUse checkout = CheckoutUse::none;

    [[nodiscard]] bool runs_sandboxes() const { return sandbox == SandboxUse::starts || sandbox == SandboxUse::judges; }
    [[nodiscard]] bool starts_task() const { return sandbox != SandboxUse::none && tasks != TaskWords::one; }
    // Whether berm exits with the status of the user's command. Its own failures must then use other statuses.
    [[nodiscard]] bool passes_status() const {
        return sandbox == SandboxUse::starts || command == CommandWords::required;
    }
};

constexpr OptionSpec json_option{"json", Takes::nothing, "", "Print JSON"};

constexpr std::string_view release_version = BERM_VERSION;

}  // namespace berm
