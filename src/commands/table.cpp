#include "commands/table.hpp"

#include "commands/copy_operands.hpp"
#include "commands/options.hpp"

namespace berm::cli {
namespace {

Command doctor_command() {
    Command command{
        .name = "doctor",
        .summary = "Check the sandbox, the machine, the model server and the agents, and say how to mend each fault",

        .options = {fix_option, package_option, prove_option, json_option},
        .has_project = false};
    for (const auto* spec : all_settings()) {
        if (*spec->doctor_help != '\0')
            command.options.push_back({spec->name, spec->takes, spec->placeholder, spec->doctor_help});
    }
    return command;
}

}  // namespace

std::vector<Section> command_table() {
    return {
        {"Every day",
         {{.name = "run",
           .summary = "Run an agent or a command in a new sandbox; what it changes becomes a branch",

           .tasks = TaskWords::agent,
           .command = CommandWords::optional,
           .options = {prompt_option, setting::name, setting::from, setting::rm, setting::detach},
           .sandbox = SandboxUse::starts,
           .checkout = CheckoutUse::reads},
          {.name = "ls",
           .summary = "List this repository's tasks, newest first",
           .options = {json_option},
           .checkout = CheckoutUse::compares},
          {.name = "diff",
           .summary = "Show a task's own change, even while it runs",

           .tasks = TaskWords::one,
           .options = {stat_option, attempt_option, json_option},
           .checkout = CheckoutUse::compares},
          {.name = "review",
           .summary = "Show a task's verdict, and what is risky in its work",

           .tasks = TaskWords::one,
           .options = {html_option, attempt_option, json_option},
           .checkout = CheckoutUse::compares},
          {.name = "merge",
           .summary = "Take a task's commits onto the current branch",

           .tasks = TaskWords::one,
           .options = {squash_option, message_option, into_option, pr_option, pr_title_option, pr_draft_option,
                       pr_remote_option, accept_option},
           .checkout = CheckoutUse::compares},
          {.name = "resume",
           .summary = "Go on from a task's branch in a new sandbox, with its options and its command or conversation",

           .tasks = TaskWords::one,
           .command = CommandWords::optional,
           .options = {prompt_option, onto_option, fresh_option, setting::detach, setting::restart,
                       accept_in_loop_option},
           .sandbox = SandboxUse::starts,
           .checkout = CheckoutUse::compares},
          {.name = "rm",
           .summary = "Remove a task and its branch",

           .tasks = TaskWords::many,
           .options = {rm_force_option},
           .checkout = CheckoutUse::compares}}},
        {"Test the work",
         {{.name = "init",
           .summary = "Write a berm.toml for this project's stack, and run it once",

           .options = {agents_md_option, devcontainer_option, no_verify_option},
           .checkout = CheckoutUse::reads},
          {.name = "verify",
           .summary = "Run the verify command on a task's result, in a clean room",

           .tasks = TaskWords::one,
           .options = {start_option, attempt_option, json_option},
           .sandbox = SandboxUse::judges,
           .checkout = CheckoutUse::reads},
          {.name = "loop",
           .summary = "Work and verify in rounds, until the verify command passes or a cap is reached",

           .tasks = TaskWords::agent,
           .command = CommandWords::optional,
           .options = {prompt_option, setting::steps, setting::attempts, setting::attempt_with, accept_in_loop_option,
                       setting::name, setting::from, setting::detach, setting::restart},
           .sandbox = SandboxUse::judges,
           .checkout = CheckoutUse::reads},
          {.name = "compare",
           .summary = "Rank the attempts of a loop by their evidence, or choose another",

           .tasks = TaskWords::one,
           .options = {choose_option, json_option},
           .checkout = CheckoutUse::compares},
          {.name = "check",
           .summary = "Verify and review a branch, a commit or a pull request, as untrusted code",

           .options = {check_base_option, check_remote_option, check_accept_option, markdown_option, sarif_option,
                       json_option},
           .sandbox = SandboxUse::judges,
           .operand = "REF",
           .checkout = CheckoutUse::reads}}},
        {"Look closer, or take the work another way",
         {{.name = "show",
           .summary = "Describe a task, and what its sandbox enforced",

           .tasks = TaskWords::one,
           .options = {json_option},
           .checkout = CheckoutUse::compares},
          {.name = "log",
           .summary = "Show what happened in a task",

           .tasks = TaskWords::one,
           .options = {follow_option, log_output_option, log_service_option, json_option}},
          {.name = "transcript",
           .summary = "Show a task's conversation with its model",

           .tasks = TaskWords::one,
           .options = {follow_option, all_speech_option, json_option}},
          {.name = "shell",
           .summary = "Open a shell in a new sandbox",

           .options = {setting::name, setting::from, setting::rm, setting::detach},
           .sandbox = SandboxUse::starts,
           .checkout = CheckoutUse::reads},
          {.name = "open",
           .summary = "Check a task's work out as a git worktree, and print its path",

           .tasks = TaskWords::one,
           .options = {open_path_option, accept_option},
           .checkout = CheckoutUse::compares},
          {.name = "apply",
           .summary = "Take a task's change as uncommitted edits, even while it runs",

           .tasks = TaskWords::one,
           .options = {accept_option},
           .checkout = CheckoutUse::compares},
          {.name = "scan",
           .summary = "List what a folder would run, and what it says to agents, running none of it",

           .tasks = TaskWords::one,
           .options = {json_option},
           .has_project = false}}},
        {"While a task runs",
         {{.name = "attach",
           .summary = "Join a running task's terminal; Ctrl-] then d detaches",

           .tasks = TaskWords::one},
          {.name = "exec",
           .summary = "Run another command in a running task's sandbox",

           .tasks = TaskWords::one,
           .command = CommandWords::required},
          {.name = "cp",
           .summary = "Copy a file or folder into a task, or out; one side is TASK:PATH",

           .tasks = TaskWords::one,
           .options = {replace_option, secrets_option},
           .operand = copy_operands},
          {.name = "sync",
           .summary = "Bring your later commits and edits into a running task",

           .tasks = TaskWords::one,
           .checkout = CheckoutUse::compares},
          {.name = "ssh",
           .summary = "Open a shell in a running task; --config lets editors, scp and rsync in",

           .tasks = TaskWords::one,
           .command = CommandWords::optional,
           .options = {ssh_config_option, ssh_proxy_option}},
          {.name = "stop", .summary = "End a running task, and bring its work back", .tasks = TaskWords::one},
          {.name = "watch",
           .summary = "Show every task live, with its use of resources and its last decision, and answer questions",

           .options = {json_option},
           .has_project = false},
          {.name = "approvals",
           .summary = "List the questions that are waiting, in every repository",

           .options = {json_option},
           .has_project = false},
          {.name = "approve",
           .summary = "Let a waiting command or host go ahead, once",

           .options = {task_option},
           .operand = "ID",
           .has_project = false},
          {.name = "deny",
           .summary = "Refuse a waiting command or host; it is not asked about again",

           .operand = "ID",
           .has_project = false},
          {.name = "allow",
           .summary = "Let a running task reach a host",

           .tasks = TaskWords::one,
           .options = {for_option, read_option, private_option, git_option, git_push_option},
           .operand = "HOST"},
          {.name = "revoke",
           .summary = "Close a host to a running task, open connections included",

           .tasks = TaskWords::one,
           .operand = "HOST"},
          {.name = "publish",
           .summary = "Put a port of a running task on the host's loopback",

           .tasks = TaskWords::one,
           .operand = "PORT[:INNER]"}}},
        {"Set up and tidy",
         {doctor_command(),
          {.name = "login",
           .summary = "Log an agent in for berm's tasks; what follows -- goes to the agent's login command",

           .command = CommandWords::optional,
           .operand = "AGENT",
           .has_project = false},
          {.name = "logout",
           .summary = "Forget berm's login for an agent",

           .operand = "AGENT",
           .has_project = false},
          {.name = "trust",
           .summary = "Show what the project's berm.toml and devcontainer would open, and trust their exact text",

           .options = {yes_option, setting::devcontainer, setting::compose, setting::compose_services, revoke_option,
                       json_option},
           .checkout = CheckoutUse::reads},
          {.name = "explain",
           .summary =
               "Show the plan for a task with each value's source, or why a command, host or path is treated as it is",

           .command = CommandWords::optional,
           .options = {host_option, explain_path_option, json_option},
           .sandbox = SandboxUse::describes,
           .checkout = CheckoutUse::reads},
          {.name = "gc",
           .summary = "Remove merged and unchanged tasks, and cached layers and machines that are out of date",

           .options = {all_option, gc_force_option, json_option},
           .checkout = CheckoutUse::compares},
          {.name = "pull",
           .summary = "Fetch or build the project's image again; tasks use the cached one until then",

           .sandbox = SandboxUse::describes,
           .checkout = CheckoutUse::reads},
          {.name = "mcp",
           .summary = "Serve this project's sandboxes to an agent on the host, as a stdio MCP server",

           .sandbox = SandboxUse::describes,
           .checkout = CheckoutUse::reads}}}};
}

}  // namespace berm::cli
