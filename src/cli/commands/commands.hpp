#pragma once

// Every command of berm, and the options and steps that several of them share.

#include "agents/agent_preset.hpp"
#include "settings/command.hpp"

namespace berm::cli {

constexpr OptionSpec repo_option{"repo", Takes::value, "PATH_OR_URL",
                                 "Another project: a folder, with or without git, or a URL to clone"};
constexpr OptionSpec attempt_option{"attempt", Takes::nothing, "", "Include the work of a loop that did not pass"};
constexpr OptionSpec accept_option{"accept", Takes::value, "KIND",
                                   "Take it in spite of this kind of finding, as `berm review` names it"};

// The kinds of finding that --accept names.
Result<Strings> accepted_kinds(const Arguments& arguments);
// Runs an agent's own login command in a sandbox, and stores the login.
Result<> log_in(const Host& host, const agents::AgentPreset& agent, const Strings& arguments);

// Each is defined in commands/, where only closely related commands share a file.
Command run_command();
Command shell_command();
Command loop_command();
Command compare_command();
Command verify_command();
Command check_command();
Command resume_command();
Command exec_command();
Command cp_command();
Command ssh_command();
Command attach_command();
Command stop_command();
Command allow_command();
Command revoke_command();
Command publish_command();
Command ls_command();
Command show_command();
Command log_command();
Command transcript_command();
Command diff_command();
Command review_command();
Command scan_command();
Command merge_command();
Command apply_command();
Command open_command();
Command sync_command();
Command rm_command();
Command gc_command();
Command doctor_command();
Command login_command();
Command logout_command();
Command mcp_command();
Command pull_command();
Command approvals_command();
Command approve_command();
Command deny_command();
Command watch_command();
Command init_command();
Command trust_command();
Command explain_command();

}  // namespace berm::cli
