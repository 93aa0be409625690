#include "planner/planner.hpp"

#include "base/process.hpp"
#include "boundary/view/copies.hpp"
#include "boundary/view/globs.hpp"
#include "boundary/view/toolchains.hpp"
#include "boundary/view/variables.hpp"
#include "command_rules/built_in.hpp"
#include "command_rules/patterns.hpp"
#include "planner/accounts.hpp"
#include "planner/decoys.hpp"
#include "planner/image_plan.hpp"
#include "planner/lent_paths.hpp"
#include "planner/network_options.hpp"
#include "settings/env_file.hpp"
#include "settings/path_presets.hpp"

namespace berm {
namespace {

constexpr Bytes least_memory = mebibytes(16);
constexpr Bytes least_disk = mebibytes(1);

std::vector<PlannedFile> system_files(const Plan& plan) {
    const auto& user = plan.user;
    std::vector<PlannedFile> files{
        {"/etc/passwd",
         fmt::format("root:x:0:0:root:{}:/bin/sh\n{}:x:{}:{}::{}:{}\nnobody:x:65534:65534::/:/bin/false\n",
                     plan.as_root ? plan.home : "/root", user.name, user.uid, user.gid, plan.home, user.shell)},
        {"/etc/group", fmt::format("{}:x:{}:\nroot:x:0:\nnogroup:x:65534:\n", user.name, user.gid)},
        {"/etc/hosts", "127.0.0.1 localhost berm host.docker.internal\n::1 localhost\n"},
        {"/etc/hostname", "berm\n"},
        {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"},
        {"/etc/resolv.conf", fmt::format("nameserver {}\nsearch .\n", resolver_address)},
        // There is no /etc/profile: the host's would reset PATH in the login shells that agents start.
        {"/etc/bash.bashrc", "PS1='berm:$BERM_TASK \\w \\$ '\n"},
    };
    for (auto& file : files) {
        if (file.path != "/etc/passwd" && file.path != "/etc/group") continue;
        if (plan.image) file.content += other_accounts(start_of_file_in(*plan.image, file.path), file.content);
        // Packages' install scripts expect the system's accounts.
        if (!plan.image && plan.as_root)
            file.content += other_accounts(system_accounts(contents_of(file.path)), file.content);
    }
    return files;
}

void use_image(Plan& plan, const Image& image) {
    plan.image = image;
    if (!image.user.empty()) plan.user.name = image.user;
    if (image.is_remote()) {
        // The guest falls back to another shell where the image lacks bash.
        if (plan.command == Strings{plan.user.shell.str()}) plan.command = {"/bin/bash"};
        plan.user.shell = "/bin/bash";
        return;
    }
    plan.shares = shares_of(image, {"/var/tmp", plan.home, plan.project});
    if (has_file(image, plan.user.shell)) return;
    const auto hosts_shell = std::exchange(plan.user.shell, has_file(image, "/bin/bash") ? "/bin/bash" : "/bin/sh");
    if (plan.command == Strings{hosts_shell.str()}) plan.command = {plan.user.shell.str()};
}

CommandRule own_rule(const SettingValue& given, Answer answer, const std::string& pattern) {
    constexpr std::array verbs{"allows", "asks about", "forbids"};
    return {.name = "rule " + pattern,
            .answer = answer,
            .commands = pattern,
            .why = fmt::format("{} {} `{}`", given.source, verbs.at(static_cast<std::size_t>(answer)), pattern),
            .instead = "Do without it, or tell the user why you need it",
            .source = given.source,
            .trusted = given.trusted};
}

Surroundings surroundings_of(const Plan& plan) {
    Surroundings around{.project = plan.project.str(), .home = plan.home.str(), .host_ports = plan.host_ports};
    for (const auto& share : plan.shares) {
        if (share.required) around.copied.push_back(share.target.str());
    }
    // PostgreSQL, its pooler, MySQL, SQL Server, Redis and MongoDB.
    constexpr std::array database_ports{Port{5432}, Port{5433}, Port{6432}, Port{3306},
                                        Port{1433}, Port{6379}, Port{27017}};
    auto ports = plan.host_ports;
    for (const auto& rule : plan.gateway.rules.rules) append(ports, rule.pattern.ports);
    around.reaches_database = std::ranges::any_of(ports, [&](Port port) { return contains(database_ports, port); });
    return around;
}

// The built-in rules, and those that the settings add or turn off. The plan must have its shares and its network.
Result<CommandRules> plan_commands(const Configuration& configuration, const Plan& plan) {
    auto commands = built_in_command_rules();
    commands.surroundings = surroundings_of(plan);
    const auto& settings = configuration.settings;
    std::erase_if(commands.rules, [&](const CommandRule& rule) {
        return contains(settings.without_rules, rule.name) ||
               (settings.root && (rule.name == "system-package" || rule.name == "delete")) ||
               (settings.docker && (rule.name == "docker" || rule.name == "docker-socket")) ||
               // This rule would refuse the look at a decoy that gives a thief away.
               (settings.untrusted && rule.when == Condition::names_credentials);
    });
    for (auto& rule : commands.rules) {
        if (!plan.image || rule.name != "system-package") continue;
        rule.why = "the sandbox has no root, and a clean room would lack what a task installs";
        rule.instead = "For a system package, ask the user to add it to `packages` in berm.toml, or to give --package";
    }
    commands.unlisted = settings.unlisted_commands;
    const std::map<const SettingSpec*, Answer> lists{{&setting::allow_commands, Answer::allow},
                                                     {&setting::ask_commands, Answer::ask},
                                                     {&setting::never_commands, Answer::never}};
    for (const auto& given : configuration.values) {
        if (given.is(setting::unlisted_commands) && given.trusted)
            commands.unlisted_by_trusted = TRY(parse_answer(given.value));
        if (const auto list = lists.find(given.spec); list != lists.end())
            commands.rules.push_back(
                own_rule(given, list->second, TRY(normal_pattern(given.value, commands.programs))));
    }
    return commands;
}

Result<Strings> entries_of_env_file(const Path& path) {
    const auto lent = LentPath::of(path);
    if (!lent) return read_env_file(path);
    const auto text = TRY(lent_value(lent->item, lent->on_laptop.str()));
    const auto entries = split(text, '\0');
    return Strings(entries.begin(), entries.end());
}

// An entry is NAME=VALUE, or a NAME whose value is the host's.
Result<> assign(Variables& variables, const std::string& entry, const Path& loan = {}) {
    constexpr std::size_t longest_that_exec_takes = (128 * 1024) - 1;
    const std::string name(cut(entry, '=').first);
    if (!is_variable_name(name)) return fail("'{}' is not a variable's name. Use letters, digits and '_'", name);
    if (entry.size() > longest_that_exec_takes)
        return fail("the value of {} is over 128K. Pass it in a file, with --copy", name);
    const auto value = name.size() == entry.size() ? TRY(named_variable(loan, name)) : entry.substr(name.size() + 1);
    if (!value) return fail("{0} is not set on the host. Export it, or give it a value: {0}=VALUE", name);
    variables[name] = *value;
    return {};
}

// Adds the variables of the image and the devcontainer, which may be hostile.
Result<> add_described(Variables& variables, const Configuration& configuration, const Plan& plan) {
    constexpr std::size_t most_in_all = std::size_t{512} * 1024;
    std::size_t size = 0;
    const auto set = [&](std::string_view name, std::string_view value) -> Result<> {
        size += name.size() + value.size();
        if (size > most_in_all)
            return fail("the variables of the image and the devcontainer are over {} in all", Bytes{most_in_all});
        return may_be_described(name) ? assign(variables, fmt::format("{}={}", name, value)) : Result<>{};
    };
    for (const auto& entry : plan.image ? plan.image->config.environment : Strings{})
        TRY(set(cut(entry, '=').first, cut(entry, '=').second));
    const auto value_of = [&](std::string_view kind, std::string_view argument) -> std::optional<std::string> {
        const auto [other, otherwise] = cut(argument, ':');
        if (kind != "containerEnv" || size > most_in_all) return std::nullopt;
        const auto found = variables.find(other);
        auto value = found != variables.end() ? found->second : std::string(otherwise);
        size += value.size();
        return value;
    };
    for (const auto& entry : configuration.devcontainer ? configuration.devcontainer->environment : Strings{})
        TRY(set(cut(entry, '=').first, with_variables(cut(entry, '=').second, value_of)));
    return {};
}

// Later ones win: an allow-list of the host's, the image's, the devcontainer's, berm's `own`, --env-file and --env.
Result<> plan_environment(const Configuration& configuration, Plan& plan, const Strings& own) {
    const auto& settings = configuration.settings;
    auto variables = inherited_variables(plan);
    const auto before = variables;
    TRY(add_described(variables, configuration, plan));
    const auto described = variables;
    for (const auto& entry : own) TRY(assign(variables, entry));
    for (const auto& file : settings.env_files) {
        for (const auto& entry : TRY(entries_of_env_file(file))) {
            if (auto set = assign(variables, entry, configuration.loan); !set)
                return fail("{}: {}", file, set.error().message);
        }
    }
    for (const auto& entry : settings.env) {
        if (auto set = assign(variables, entry, configuration.loan); !set)
            return fail("--env: {}", set.error().message);
    }
    // An env file may well hold the real key too.
    for (const auto& secret : plan.gateway.secrets) variables[secret.name] = secret.placeholder;
    for (const auto& [name, value] : variables) {
        plan.environment.push_back(fmt::format("{}={}", name, value));
        const auto is_in = [&, &key = name, &text = value](const Variables& some) {
            return some.contains(key) && some.at(key) == text;
        };
        if (is_in(described) && !is_in(before)) plan.described_variables.push_back(name);
    }
    return {};
}

}  // namespace

Result<> check_project_place(const Host& host, const Path& project) {
    if (project.contains(host.home)) {
        return fail(
            "this repository, {}, holds your whole home folder, and a task would see all of it. Run berm in a "
            "project's own repository (`git init` makes one)",
            project);
    }
    if (project.contains(host.data)) {
        return fail("berm's data folder, {}, is inside the project. Set BERM_DATA_DIR to a folder outside it",
                    host.data);
    }
    return {};
}

Result<Limits> plan_limits(const Settings& settings, const Path& data, const std::optional<UsualSize>& usual) {
    const UsualSize hosts{usual_memory(), TRY(usual_disk(data))};
    const Limits limits{settings.cpus, settings.memory.value_or(usual.value_or(hosts).memory),
                        settings.pids, settings.disk.value_or(usual.value_or(hosts).disk),
                        settings.io,   settings.timeout};
    if (limits.memory < least_memory)
        return fail("--memory: {} is too little to start anything. Give {} or more", limits.memory, least_memory);
    if (limits.disk < least_disk)
        return fail("--disk: {} is too little to start anything. Give {} or more", limits.disk, least_disk);
    return limits;
}

Result<Plan> make_plan(const PlanRequest& request) {
    const auto& host = request.host;
    const auto& configuration = request.configuration;
    const auto& settings = configuration.settings;
    Plan plan{.command = request.command,
              .services = settings.services,
              .project = request.project,
              .directory = request.directory,
              .home = host.home,
              .home_alias = host.home_as_named,
              .user = identity_in_box(),
              .concealed = {host.data, request.git_directory},
              .limits = TRY(plan_limits(settings, host.data, request.usual_size)),
              .asking = {.timeout = settings.ask_timeout.value_or(std::chrono::minutes(request.is_attended ? 5 : 0)),
                         .about_hosts = settings.unlisted_hosts == Answer::ask,
                         .notify = settings.notify},
              .user_namespaces = settings.user_namespaces,
              .as_root = settings.root,
              .runtime = settings.runtime.value_or(""),
              .data = host.data};
    auto own_variables = TRY(plan_network(settings, plan));
    // Testcontainers' own cleaner wants the raw socket, and berm does its work. BuildKit cannot be filtered.
    if (settings.docker)
        append(own_variables, {fmt::format("DOCKER_HOST=unix://{}", docker_socket_in_box),
                               "TESTCONTAINERS_RYUK_DISABLED=true", "TESTCONTAINERS_HOST_OVERRIDE=localhost",
                               "TESTCONTAINERS_CONNECTION_MODE=docker_host", "DOCKER_BUILDKIT=0"});
    for (const auto& text : configuration.devcontainer ? configuration.devcontainer->ports : Strings{})
        plan.forwarded.push_back(TRY(PublishedPort::parse(text)));
    if (request.image) use_image(plan, *request.image);
    TRY(plan_environment(configuration, plan, own_variables));
    if (!plan.image) plan.shares = find_toolchains(host, plan.project, plan.concealed, environment_variable("PATH"));
    if (settings.docker) show_folder(plan, host, host.home / ".docker/cli-plugins");
    TRY(add_copies(plan, host, not_lent(settings.copy)));
    if (configuration.shelf) TRY(add_lent_paths(plan, *configuration.shelf, settings.copy));
    append(plan.system_files, system_files(plan));
    plan.commands = TRY(plan_commands(configuration, plan));
    if (settings.untrusted) {
        plant_decoys(plan);
        // A host may be allowed later, and then needs the authority too.
        plan.gateway.opens_tls = plan.gateway.opens_all_tls = true;
    }
    // npm's global settings may hold a token.
    for (const char* file : {"/usr/etc/npmrc", "/usr/local/etc/npmrc"}) {
        if (const auto real = real_path(file)) plan.replaced_files.push_back({*real});
    }
    return plan;
}

Result<std::vector<Path>> requested_from_project(const Settings& settings, const Path& project) {
    std::vector<Path> paths;
    for (const Path path : not_lent(settings.carry)) {
        const auto place = TRY(place_of(path, "carry"));
        if (!project.contains(place)) return fail("--carry: {} is outside the project. Use --copy for it", path);
        paths.push_back(place.relative_to(project));
    }
    for (const Path path : not_lent(settings.copy)) {
        if (const auto place = TRY(place_of(path, "copy")); project.contains(place))
            paths.push_back(place.relative_to(project));
    }
    return paths;
}

}  // namespace berm
