#pragma once

#include "base/result.hpp"
#include "config/options.hpp"

namespace berm::cli {

// What was typed after a command's name.
struct Arguments {
    Options options;  // the command's own
    Options sandbox;  // those of sandbox_options
    Strings tasks;
    std::string operand;
    Strings command;  // what follows "--"

    [[nodiscard]] std::optional<std::string> task() const {
        return tasks.empty() ? std::nullopt : std::optional(tasks.front());
    }
};

enum class TaskWords : std::uint8_t { none, one, many };
enum class CommandWords : std::uint8_t { none, optional, required };

struct Command {
    const char* name = "";
    const char* summary = "";
    Result<int> (*run)(const Arguments&) = nullptr;
    TaskWords tasks = TaskWords::none;
    CommandWords command = CommandWords::none;
    std::vector<OptionSpec> options;
    bool starts_sandbox = false;    // it takes sandbox_options
    const char* operand = nullptr;  // the name of a word that must come last

    // Those that pass on a command's status keep clear of the statuses that commands use.
    [[nodiscard]] bool passes_status() const { return starts_sandbox || command != CommandWords::none; }
};

constexpr OptionSpec json_option{"json", Takes::nothing, "", "Print JSON"};

// One file each, in commands/.
Command run_command();
Command shell_command();
Command resume_command();
Command exec_command();
Command attach_command();
Command stop_command();
Command allow_command();
Command revoke_command();
Command publish_command();
Command ls_command();
Command show_command();
Command log_command();
Command diff_command();
Command merge_command();
Command apply_command();
Command open_command();
Command rm_command();
Command gc_command();
Command doctor_command();

}  // namespace berm::cli
