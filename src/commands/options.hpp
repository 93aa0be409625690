#pragma once

// The options that commands have of their own, beside the settings.

#include "settings/command.hpp"

namespace berm::cli {

// For several commands.
constexpr OptionSpec repo_option{"repo", Takes::value, "PATH_OR_URL",
                                 "Another project: a folder, with or without git, or a URL to clone"};
constexpr OptionSpec attempt_option{"attempt", Takes::nothing, "", "Include the work of a loop that did not pass"};
constexpr OptionSpec accept_option{"accept", Takes::value, "KIND",
                                   "Take it in spite of this kind of finding, as `berm review` names it"};

// For `check`.
constexpr OptionSpec check_base_option{"base", Takes::value, "REF", "What it would be merged into (default: HEAD)"};
constexpr OptionSpec check_remote_option{"remote", Takes::value, "NAME", "The remote that has the pull request"};
constexpr OptionSpec check_accept_option{accept_option.name, Takes::value, "KIND",
                                         "Exit 0 in spite of this kind of finding"};
constexpr OptionSpec markdown_option{"markdown", Takes::path, "FILE", "Also write the result as Markdown"};
constexpr OptionSpec sarif_option{"sarif", Takes::path, "FILE", "Also write the findings as SARIF"};

// For `compare`.
constexpr OptionSpec choose_option{"choose", Takes::value, "N", "Put this attempt's work on the task's branch"};

// For `cp`.
constexpr OptionSpec replace_option{"force", Takes::nothing, "", "Let a folder's files replace those of the host"};
constexpr OptionSpec secrets_option{"secrets", Takes::nothing, "", "Also hand in files that look like secrets"};

// For `diff`.
constexpr OptionSpec stat_option{"stat", Takes::nothing, "", "Only count the lines of each file"};

// For `doctor`.
constexpr OptionSpec fix_option{"fix", Takes::nothing, "",
                                "Install berm on the rig, or the AppArmor profile with sudo, where one is needed"};
constexpr OptionSpec package_option{"package", Takes::value, "PATH",
                                    "The tarball to install on the rig, or its folder"};
constexpr OptionSpec prove_option{"prove", Takes::nothing, "", "Instead, try to get out of a sandbox, against decoys"};

// For `explain`.
constexpr OptionSpec host_option{"host", Takes::value, "HOST[:PORT]",
                                 "Say whether a task can reach this host, or send a request like 'POST HOST/PATH'"};
constexpr OptionSpec explain_path_option{"path", Takes::path, "PATH", "Say whether a task can see this"};

// For `init`.
constexpr OptionSpec agents_md_option{"agents-md", Takes::nothing, "",
                                      "Also keep its rules in a marked block of AGENTS.md"};
constexpr OptionSpec devcontainer_option{"devcontainer", Takes::nothing, "",
                                         "Write a hardened devcontainer.json instead"};
constexpr OptionSpec no_verify_option{"no-verify", Takes::nothing, "", "Do not run what it wrote"};

// For `transcript`, `log`.
constexpr OptionSpec follow_option{"follow", Takes::nothing, "", "Go on until the task ends"};
constexpr OptionSpec log_output_option{"output", Takes::nothing, "", "Show what the command printed, as plain text"};
constexpr OptionSpec log_service_option{"service", Takes::value, "NAME",
                                        "Show what a service of the Compose file printed"};
constexpr OptionSpec all_speech_option{"all", Takes::nothing, "",
                                       "Show long results whole, and what the agent adds or asks on the side"};

// For `open`.
constexpr OptionSpec open_path_option{"path", Takes::path, "DIR", "Where (default: PROJECT-TASK, beside the project)"};

// For `rm`, `gc`.
constexpr OptionSpec rm_force_option{"force", Takes::nothing, "", "Even if it is running, or its work is not merged"};
constexpr OptionSpec all_option{"all", Takes::nothing, "",
                                "Also every other task that is not running, and every unused layer"};
constexpr OptionSpec gc_force_option{"force", Takes::nothing, "",
                                     "With --all, do not ask about work that is not merged"};

// For `review`, `scan`.
constexpr OptionSpec html_option{"html", Takes::path, "FILE", "Also write the review as one self-contained page"};

// For `run`, `shell`, `loop`, `resume`.
constexpr OptionSpec prompt_option{"prompt", Takes::value, "TEXT",
                                   "Give the agent this to do, unattended; - reads it from standard input"};
constexpr OptionSpec accept_in_loop_option{
    "accept", Takes::value, "KIND",
    "Count a loop's step as done in spite of changed-test or already-failing; merge still asks"};
constexpr OptionSpec onto_option{"onto", Takes::value, "REF",
                                 "First move the work onto this commit; conflicts stay in the files"};
constexpr OptionSpec fresh_option{"fresh", Takes::nothing, "",
                                  "Throw away the ignored files and the home that the task kept"};

// For `attach`, `exec`, `stop`, `allow`, `revoke`, `publish`.
constexpr OptionSpec for_option{"for", Takes::value, "DURATION", "Only for this long, such as 10m"};
constexpr OptionSpec read_option{"read", Takes::nothing, "", "For downloads only"};
constexpr OptionSpec private_option{"private", Takes::nothing, "", "Even at a private address"};
constexpr OptionSpec git_option{"git", Takes::nothing, "", "Let git fetch from HOST[/PATH] over ssh, with your keys"};
constexpr OptionSpec git_push_option{"git-push", Takes::nothing, "", "Let git push there too"};

// For `ssh`.
constexpr OptionSpec ssh_config_option{
    "config", Takes::nothing, "", "Print the lines for ~/.ssh/config that make each running task a host, TASK.berm"};
constexpr OptionSpec ssh_proxy_option{"proxy", Takes::value, "HOST",
                                      "Speak ssh on the standard streams, as a ProxyCommand"};

// For `apply`, `merge`.
constexpr OptionSpec squash_option{"squash", Takes::nothing, "", "Make one commit of them"};
constexpr OptionSpec into_option{"into", Takes::value, "NEW_BRANCH",
                                 "Put them on a new branch, and leave the checkout alone"};
constexpr OptionSpec message_option{"message", Takes::value, "TEXT",
                                    "The message of a squash, or of what the task left uncommitted"};
constexpr OptionSpec pr_option{"pr", Takes::nothing, "",
                               "With --into: push the branch, and open or update its pull request"};
constexpr OptionSpec pr_title_option{"title", Takes::value, "TEXT", "The title of a new pull request"};
constexpr OptionSpec pr_draft_option{"draft", Takes::nothing, "", "Open the pull request as a draft"};
constexpr OptionSpec pr_remote_option{"remote", Takes::value, "NAME", "The remote that --pr pushes to"};

// For `trust`.
constexpr OptionSpec yes_option{"yes", Takes::nothing, "", "Do not ask"};
constexpr OptionSpec revoke_option{"revoke", Takes::nothing, "", "Withdraw the trust"};

// For `verify`.
constexpr OptionSpec start_option{"start", Takes::nothing, "", "Verify the checkout as it is, with no task"};

// For `approvals`, `approve`, `deny`, `watch`.
constexpr OptionSpec task_option{"task", Takes::nothing, "", "And every one like it, for the rest of its task"};

}  // namespace berm::cli
