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

enum class TaskWords : std::uint8_t { none, one, many, agent };
enum class CommandWords : std::uint8_t { none, optional, required };

enum class SandboxUse : std::uint8_t { none, starts, judges, describes };

struct Command {
    const char* name = "";
    const char* summary = "";
    Result<int> (*run)(const Arguments&) = nullptr;
    TaskWords tasks = TaskWords::none;
    CommandWords command = CommandWords::none;
    std::vector<OptionSpec> options;
    SandboxUse sandbox = SandboxUse::none;  // with any other, it takes sandbox_options
    const char* operand = nullptr;          // the name of a word that must come last
    bool has_project = true;                // so it takes --repo

    // Those that pass on a command's status keep clear of the statuses that commands use.
    [[nodiscard]] bool passes_status() const {
        return sandbox == SandboxUse::starts || command == CommandWords::required;
    }
};

constexpr OptionSpec json_option{"json", Takes::nothing, "", "Print JSON"};

constexpr OptionSpec prompt_option{"prompt", Takes::value, "TEXT",
                                   "Give the agent this to do, unattended; - reads it from standard input"};

constexpr OptionSpec attempt_option{"attempt", Takes::nothing, "", "Include the work of a loop that did not pass"};

std::string_view version();
// The text of -p, which "-" takes from standard input.
Result<std::optional<std::string>> prompt_of(const Arguments& arguments);

// In commands/, where only close kin share a file.
Command run_command();
Command shell_command();
Command loop_command();
Command verify_command();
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
Command review_command();
Command scan_command();
Command merge_command();
Command apply_command();
Command open_command();
Command rm_command();
Command gc_command();
Command doctor_command();
Command login_command();
Command logout_command();
Command mcp_command();
Command vm_command();
Command pull_command();
Command kubernetes_command();
Command approvals_command();
Command approve_command();
Command deny_command();
Command watch_command();
Command init_command();
Command trust_command();
Command explain_command();

}  // namespace berm::cli
