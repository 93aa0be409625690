// Every setting, once. A row makes the field of Settings, the option, the key, the help and the row of the reference.
// Its parts are the field's name, its type, the reader of one value, and the members of SettingSpec.

// The task itself. The commands that start one list these among their own options.
SETTING(agent, std::optional<std::string>, some_text,
        .option = "agent", .key = "agent", .placeholder = "AGENT", .group = files_only,
        .help = "The agent that `berm run` starts when none is named",
        .untrusted = may_not, .opens = "runs, with your key for it, the agent")
SETTING(on, std::optional<std::string>, some_text,
        .option = "on", .key = "on", .placeholder = "HOST", .group = own,
        .help = "Run on this rig, over ssh; none runs here",
        .unset = "none", .untrusted = never, .opens = "sends your project to another machine",
        .laptops = stays)
SETTING(name, std::optional<TaskName>, TaskName::parse,
        .option = "name", .key = "name", .placeholder = "NAME", .group = own,
        .help = "Name the task and its branch, agent/NAME",
        .unset = "generated", .untrusted = may_not, .opens = "names every task")
SETTING(from, std::optional<std::string>, some_text,
        .option = "from", .key = "from", .placeholder = "REF", .group = own,
        .help = "Start at this commit",
        .unset = "the checkout as it is", .untrusted = may_not, .opens = "starts tasks at")
SETTING(rm, bool, truth,
        .option = "rm", .key = "rm", .group = own,
        .help = "Keep nothing",
        .untrusted = may_lower, .opens = "throws every task's work away:")
SETTING(detach, bool, truth,
        .option = "detach", .key = "detach", .group = own,
        .help = "Run in the background, and print the task's name",
        .untrusted = may_lower, .opens = "runs tasks in the background:")
SETTING(steps, Strings, some_text,
        .option = "steps", .key = "steps", .takes = path, .placeholder = "FILE", .group = own,
        .help = "A Markdown list, or one prompt a line; each becomes a commit once it is green",
        .untrusted = may_not, .opens = "gives a loop the prompts in")
SETTING(restart, bool, truth,
        .option = "restart", .key = "restart", .group = own,
        .help = "Have systemd resume the loop after this machine restarts",
        .untrusted = may_lower, .opens = "resumes loops after this machine restarts:")
SETTING(attempts, std::optional<std::uint32_t>, parse_count,
        .option = "attempts", .key = "attempts", .placeholder = "N", .group = own,
        .help = "Run this many attempts side by side, and choose the best",
        .unset = "one for each --attempt-with, or 1", .untrusted = may_not, .opens = "runs each loop this many times:")
SETTING(attempt_with, Strings, some_text,
        .option = "attempt-with", .key = "attempt_with", .placeholder = "WORDS", .group = own,
        .help = "An attempt's own agent or model, such as 'codex -- --model NAME'",
        .untrusted = may_not, .opens = "runs, with your keys, an attempt with")

// Everyday.
SETTING(allow, Strings, hosts<Permit::everything>,
        .option = "allow", .key = "network.allow", .placeholder = "HOST[:PORT]", .group = everyday,
        .help = "Reach a host, *.domain, a download-only preset such as @npm or @web, or only 'METHOD HOST/PATH'",
        .untrusted = may_not, .opens = "lets tasks reach")
SETTING(verify, std::optional<std::string>, shell_command,
        .option = "verify", .key = "verify", .takes = command, .placeholder = "COMMAND", .group = everyday,
        .help = "What must pass, in a clean room, before the work merges",
        .affects = verdict, .untrusted = may_fill, .opens = "judges results with")
SETTING(setup, std::optional<std::string>, shell_command,
        .option = "setup", .key = "setup", .takes = command, .placeholder = "COMMAND", .group = everyday,
        .help = "Install dependencies once, with only the registries open",
        .affects = verdict, .untrusted = may_not, .opens = "prepares each task with")
SETTING(env, Strings, variable,
        .option = "env", .key = "env", .placeholder = "NAME[=VALUE]", .group = everyday,
        .help = "Set a variable inside; without a value, pass the host's",
        .affects = clean_room | verdict, .untrusted = may_not, .opens = "sets, or takes from your environment,")
SETTING(copy, Strings, some_text,
        .option = "copy", .key = "copy", .takes = path, .placeholder = "PATH", .group = everyday,
        .help = "Show a host file or folder; writes to it stay inside",
        .affects = clean_room | verdict, .untrusted = may_not, .opens = "lets tasks read")
SETTING(publish, std::vector<PublishedPort>, PublishedPort::parse,
        .option = "publish", .key = "network.publish", .placeholder = "PORT[:INNER]", .group = everyday,
        .help = "Put a port of the sandbox on the host's loopback",
        .untrusted = may_not, .opens = "serves on this machine's port")
SETTING(timeout, std::optional<Duration>, parse_duration,
        .option = "timeout", .key = "limits.timeout", .placeholder = "DURATION", .group = everyday,
        .help = "End the command after this long, such as 1h",
        .untrusted = may_lower, .opens = "raises the time limit to")
SETTING(untrusted, bool, truth,
        .option = "untrusted", .key = "untrusted", .group = everyday,
        .help = "For a stranger's code: scan it, plant decoys and read every request",
        .affects = setup | clean_room, .untrusted = may_raise,
        .opens = "drops the precautions for strangers' code: untrusted =")

// What a task sees.
SETTING(env_files, Strings, some_text,
        .option = "env-file", .key = "env_file", .takes = path, .placeholder = "FILE", .group = files,
        .help = "Set the variables of a .env file inside",
        .affects = clean_room | verdict, .untrusted = may_not, .opens = "gives tasks the variables in")
SETTING(carry, Strings, some_text,
        .option = "carry", .key = "carry", .takes = path, .placeholder = "DIR", .group = files,
        .help = "Bring an ignored folder of the project, such as build output",
        .untrusted = may_not, .opens = "lets tasks read the ignored")
SETTING(with, Strings, some_text,
        .option = "with", .key = "with", .takes = path, .placeholder = "PATH", .group = files,
        .help = "Add another repository to the task, with a branch of its own",
        .untrusted = may_not, .opens = "lets tasks read, and make a branch in, the repository")
SETTING(branches, Strings, some_text,
        .option = "branch", .key = "branches", .placeholder = "GLOB", .group = files,
        .help = "Show these local branches too, beside the default one and the upstream",
        .untrusted = may_not, .opens = "lets tasks read the branches")
SETTING(hide, Strings, text_if<Globs::check>,
        .option = "hide", .key = "hide", .takes = glob, .placeholder = "GLOB", .group = files,
        .help = "Keep these paths from the task, in files and in history",
        .affects = verdict, .untrusted = may_add)
SETTING(mcp, Strings, some_text,
        .option = "mcp", .key = "mcp", .placeholder = "NAME", .group = files,
        .help = "Give the agent one of your MCP servers",
        .untrusted = may_not, .opens = "gives agents your MCP server")

// The network.
SETTING(allow_read, Strings, hosts<Permit::download>,
        .option = "allow-read", .key = "network.allow_read", .placeholder = "HOST[:PORT]", .group = network,
        .help = "Reach a host, or only HOST/PATH, for downloads",
        .untrusted = may_not, .opens = "lets tasks download from")
SETTING(allow_private, Strings, hosts<Permit::private_addresses>,
        .option = "allow-private", .key = "network.allow_private", .placeholder = "HOST[:PORT]", .group = network,
        .help = "Reach a host even at a private address",
        .untrusted = may_not, .opens = "lets tasks reach, even on your private network,")
SETTING(allow_git, Strings, text_if<parse_git_place>,
        .option = "allow-git", .key = "network.allow_git", .placeholder = "HOST[/PATH]", .group = network,
        .help = "Let git fetch from here over ssh, with your keys, which stay outside",
        .untrusted = may_not, .opens = "lets tasks fetch, with your ssh keys, from")
SETTING(allow_git_push, Strings, text_if<parse_git_place>,
        .option = "allow-git-push", .key = "network.allow_git_push", .placeholder = "HOST[/PATH]", .group = network,
        .help = "Let git fetch from and push to here over ssh, with your keys",
        .untrusted = may_not, .opens = "lets tasks push, with your ssh keys, to")
SETTING(secrets, Strings, secret,
        .option = "secret", .key = "network.secrets", .placeholder = "NAME@HOST", .group = network,
        .help = "Use the host's variable NAME at HOST; the task sees a placeholder",
        .untrusted = may_not, .opens = "sends the value of your variable to a host:")
SETTING(host_ports, std::vector<Port>, parse_port,
        .option = "host-port", .key = "network.host_ports", .placeholder = "PORT", .group = network,
        .help = "Open one port of the host's loopback inside",
        .untrusted = may_not, .opens = "opens this machine's port",
        .laptops = stays)
SETTING(local_model, std::optional<std::string>, some_text,
        .option = "local-model", .key = "network.local_model", .placeholder = "NAME", .group = network,
        .help = "Reach this model on the host's server, for inference only",
        .untrusted = may_not, .opens = "lets tasks use the model",
        .doctor_help = "The model to time, in place of one that the server has")
SETTING(model_url, Url, model_server,
        .option = "model-url", .key = "network.model_url", .placeholder = "URL", .group = network,
        .help = "The local model's server",
        .standard = "http://127.0.0.1:11434", .untrusted = may_not, .opens = "sends prompts to",
        .doctor_help = "The local model's server",
        .laptops = stays)
SETTING(model_key, std::optional<std::string>, some_text,
        .option = "model-key", .key = "network.model_key", .placeholder = "VARIABLE", .group = network,
        .help = "The host's variable that holds the key of the local model's server",
        .untrusted = may_not, .opens = "sends the model's server your variable",
        .doctor_help = "The variable that holds the key of that server")
SETTING(cloud, std::optional<std::string>, cloud_name,
        .option = "cloud", .key = "cloud", .placeholder = "NAME", .group = network,
        .help = "Reach the agent's model on bedrock, vertex or azure, or none",
        .unset = "as the agent's variables say", .untrusted = may_not, .opens = "uses your credentials for the cloud",
        .laptops = stays)
SETTING(unlisted_hosts, Answer, answer_for_hosts,
        .option = "unlisted-hosts", .key = "network.unlisted", .placeholder = "never|ask", .group = files_only,
        .help = "What happens when a task tries a host that no rule lists; unless set, an interactive agent or shell asks",
        .standard = "never", .untrusted = may_raise, .opens = "for other hosts, answers")

// Verdicts.
SETTING(tests, Strings, text_if<check_glob_or_preset>,
        .option = "tests", .key = "tests", .takes = glob, .placeholder = "GLOB", .group = verdicts,
        .help = "These paths, or @tests, may change, and the start's version must pass too",
        .affects = verdict, .untrusted = may_add)
SETTING(freeze, Strings, text_if<check_glob_or_preset>,
        .option = "freeze", .key = "freeze", .takes = glob, .placeholder = "GLOB", .group = verdicts,
        .help = "Make these paths, or @tests, read-only, and refuse a result that changes one",
        .affects = verdict, .untrusted = may_add)
SETTING(hold_out, Strings, text_if<check_held_out>,
        .option = "hold-out", .key = "hold_out", .takes = glob, .placeholder = "GLOB", .group = verdicts,
        .help = "Tests that the work must pass, and that the task never sees",
        .affects = verdict, .untrusted = may_add)
SETTING(known_failing, Strings, some_text,
        .option = "known-failing", .key = "known_failing", .placeholder = "TEST", .group = verdicts,
        .help = "A test that need not pass",
        .affects = verdict, .untrusted = may_not, .opens = "lets work pass though it fails the test")
SETTING(test_reports, Strings, text_if<Globs::check>,
        .option = "test-report", .key = "test_reports", .takes = glob, .placeholder = "GLOB", .group = verdicts,
        .help = "JUnit XML or TAP files, for a runner that berm does not know",
        .affects = verdict, .untrusted = may_not, .opens = "believes the test reports in")
SETTING(services, Strings, shell_command,
        .option = "service", .key = "services", .takes = command, .placeholder = "COMMAND", .group = verdicts,
        .help = "Start this, such as a database, in each sandbox",
        .affects = clean_room | verdict, .untrusted = may_not, .opens = "starts in each sandbox:")
SETTING(setup_inputs, Strings, text_if<Globs::check>,
        .option = "setup-input", .key = "setup_inputs", .takes = glob, .placeholder = "GLOB", .group = verdicts,
        .help = "Run setup again when these change, as when a manifest does",
        .affects = verdict, .untrusted = may_add)
SETTING(verify_timeout, Duration, parse_duration,
        .option = "verify-timeout", .key = "verify_timeout", .placeholder = "DURATION", .group = verdicts,
        .help = "End setup or verification after this long",
        .standard = "30m", .untrusted = may_not, .opens = "lets verification take")
SETTING(repeat_budget, Duration, patience,
        .option = "repeat-budget", .key = "repeat_budget", .placeholder = "DURATION", .group = verdicts,
        .help = "The time for repeats that tell a flaky test",
        .standard = "2m", .untrusted = may_not, .opens = "repeats tests for up to")
SETTING(max_rounds, std::uint32_t, parse_count,
        .option = "max-rounds", .key = "max_rounds", .placeholder = "N", .group = verdicts,
        .help = "For a loop: the rounds that one step may take",
        .standard = "5", .untrusted = may_not, .opens = "gives each step of a loop this many rounds:")
SETTING(keep_going, bool, truth,
        .option = "keep-going", .key = "keep_going", .group = verdicts,
        .help = "For a loop: pass over a step that stays red, and keep its attempt",
        .untrusted = may_lower, .opens = "lets a loop go on past a stuck step:")

// Command rules and questions.
SETTING(never_commands, Strings, command_pattern,
        .option = "never-commands", .key = "commands.never", .placeholder = "COMMAND", .group = files_only,
        .help = "Refuse these commands",
        .affects = setup | clean_room, .untrusted = may_add)
SETTING(ask_commands, Strings, command_pattern,
        .option = "ask-commands", .key = "commands.ask", .placeholder = "COMMAND", .group = files_only,
        .help = "Ask before these commands run",
        .affects = setup | clean_room, .untrusted = may_add)
SETTING(allow_commands, Strings, command_pattern,
        .option = "allow-commands", .key = "commands.allow", .placeholder = "COMMAND", .group = files_only,
        .help = "Let these commands run where unlisted ones may not",
        .affects = setup | clean_room, .untrusted = may_list, .opens = "allows the command")
SETTING(unlisted_commands, Answer, parse_answer,
        .option = "unlisted-commands", .key = "commands.unlisted", .placeholder = "allow|ask|never",
        .group = files_only,
        .help = "What happens to a command that no rule lists",
        .standard = "allow", .untrusted = may_raise, .opens = "for unlisted commands, answers")
SETTING(without_rules, Strings, built_in_rule,
        .option = "without-rules", .key = "commands.without", .placeholder = "RULE", .group = files_only,
        .help = "Turn these built-in rules off",
        .affects = setup | clean_room, .untrusted = may_not, .opens = "turns off the built-in rule")
SETTING(ask_timeout, std::optional<Duration>, patience,
        .option = "ask-timeout", .key = "ask_timeout", .placeholder = "DURATION", .group = limits,
        .help = "How long a question waits",
        .unset = "5m on a terminal or detached, else 0", .untrusted = may_not, .opens = "lets a question wait for")
SETTING(notify, std::optional<std::string>, any_text,
        .option = "notify", .key = "notify", .placeholder = "COMMAND", .group = files_only,
        .help = "Tells you that a task needs you or has ended; empty for none",
        .unset = "notify-send", .untrusted = never, .opens = "runs on the host",
        .laptops = stays)

// Limits.
SETTING(max_tokens, std::optional<Tokens>, parse_tokens,
        .option = "max-tokens", .key = "limits.tokens", .placeholder = "N", .group = limits,
        .help = "Tokens for the whole task, such as 5M, or none",
        .unset = "20M for a loop on a paid key", .untrusted = may_not, .opens = "sets the cap on tokens to")
SETTING(max_cost, std::optional<Cost>, parse_cost,
        .option = "max-cost", .key = "limits.cost", .placeholder = "DOLLARS", .group = limits,
        .help = "Dollars for the whole task, at list prices, or none",
        .untrusted = may_not, .opens = "sets the cap on cost to")
SETTING(round_timeout, Duration, patience,
        .option = "round-timeout", .key = "limits.round_timeout", .placeholder = "DURATION", .group = limits,
        .help = "End a loop's round after this long, not counting waits for the model; 0 is never",
        .standard = "1h", .untrusted = may_not, .opens = "lets a round take")
SETTING(model_timeout, std::optional<Duration>, patience,
        .option = "model-timeout", .key = "limits.model_timeout", .placeholder = "DURATION", .group = limits,
        .help = "Give a request up once the model has been silent this long; 0 is never",
        .unset = "in a loop 10m, or 30m for a local model", .untrusted = may_not, .opens = "waits on a silent model for")
SETTING(cpus, std::optional<Millicores>, parse_cores,
        .option = "cpus", .key = "limits.cpus", .placeholder = "N", .group = limits,
        .help = "Cores",
        .unset = "all", .affects = setup | clean_room, .untrusted = may_lower, .opens = "raises the cores to",
        .laptops = stays)
SETTING(memory, std::optional<Bytes>, parse_size,
        .option = "memory", .key = "limits.memory", .placeholder = "SIZE", .group = limits,
        .help = "Memory, such as 4G",
        .unset = "half of the machine's", .affects = setup | clean_room, .untrusted = may_lower,
        .opens = "raises the memory to",
        .laptops = stays)
SETTING(pids, std::uint32_t, parse_count,
        .option = "pids", .key = "limits.pids", .placeholder = "N", .group = limits,
        .help = "Processes and threads",
        .standard = "4096", .affects = setup | clean_room, .untrusted = may_lower, .opens = "raises the processes to",
        .laptops = stays)
SETTING(disk, std::optional<Bytes>, parse_size,
        .option = "disk", .key = "limits.disk", .placeholder = "SIZE", .group = limits,
        .help = "Disk, such as 20G",
        .unset = "half of the free space", .affects = setup | clean_room, .untrusted = may_lower,
        .opens = "raises the disk to",
        .laptops = stays)
SETTING(io, std::optional<Bytes>, parse_size,
        .option = "io", .key = "limits.io", .placeholder = "SIZE", .group = limits,
        .help = "Disk reads and writes a second, such as 100M",
        .affects = setup | clean_room, .untrusted = may_lower, .opens = "raises the disk's rate to",
        .laptops = stays)

// The system inside.
SETTING(image, std::optional<std::string>, text_if<ImageSource::parse>,
        .option = "image", .key = "image", .takes = image, .placeholder = "IMAGE", .group = system,
        .help = "Use this in place of the host's system: a name, an OCI layout or an archive",
        .unset = "the host's system", .affects = setup | clean_room | verdict, .untrusted = may_not,
        .opens = "fetches, with your logins, the image")
SETTING(packages, Strings, text_if<check_plain_name>,
        .option = "package", .key = "packages", .placeholder = "NAME", .group = system,
        .help = "Add a system package to the image",
        .affects = setup | clean_room | verdict, .untrusted = may_not, .opens = "adds to the image the package")
SETTING(image_limit, Bytes, parse_size,
        .option = "image-limit", .key = "limits.image", .placeholder = "SIZE", .group = system,
        .help = "Refuse a larger image",
        .standard = "20G", .affects = setup | clean_room, .untrusted = may_not, .opens = "takes images of up to",
        .laptops = stays)
SETTING(devcontainer, std::optional<std::string>, some_text,
        .option = "devcontainer", .key = "devcontainer", .placeholder = "FILE", .group = system,
        .help = "Use this devcontainer.json, or none",
        .unset = "the one that you have trusted", .untrusted = may_fill, .opens = "uses the devcontainer")
SETTING(compose, Strings, some_text,
        .option = "compose", .key = "compose", .placeholder = "FILE", .group = system,
        .help = "Run this Compose file's services beside each sandbox; none takes back earlier ones",
        .affects = setup | clean_room | verdict, .untrusted = may_not,
        .opens = "fetches and runs the services of")
SETTING(compose_services, Strings, text_if<check_plain_name>,
        .option = "compose-service", .key = "compose_services", .placeholder = "NAME", .group = system,
        .help = "Run only these services, and those that they depend on",
        .unset = "all", .affects = setup | clean_room | verdict, .untrusted = may_not, .opens = "runs the service")
SETTING(docker, bool, truth,
        .option = "docker", .key = "docker", .group = system,
        .help = "Let the task run containers, through a filter",
        .affects = clean_room, .untrusted = may_lower, .opens = "lets tasks run containers in your engine:")
SETTING(root, bool, truth,
        .option = "root", .key = "root", .group = system,
        .help = "Be root in a virtual machine, to install system packages",
        .affects = setup | clean_room, .untrusted = may_lower, .opens = "makes tasks root of a virtual machine:")
SETTING(user_namespaces, bool, truth,
        .option = "user-namespaces", .key = "user_namespaces", .group = system,
        .help = "Allow user namespaces inside, as a browser's own sandbox needs; weaker",
        .affects = setup | clean_room, .untrusted = may_lower, .opens = "exposes more of the kernel:")
SETTING(compose_digest, Strings, any_text,
        .option = "compose-digest", .key = "", .group = files_only,
        .help = "Set by berm, so that a verdict lapses when the services change",
        .affects = verdict, .untrusted = never)
SETTING(devcontainer_digest, Strings, any_text,
        .option = "devcontainer-digest", .key = "", .group = files_only,
        .help = "Set by berm, so that a verdict lapses when the devcontainer changes",
        .affects = verdict, .untrusted = never)
SETTING(loan, std::optional<std::string>, any_text,
        .option = "loan", .key = "", .group = files_only,
        .help = "Set by berm on a rig: the folder that lists what the laptop has lent to the task",
        .untrusted = never)

#include "tiers/settings.inc"
