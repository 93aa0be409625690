// `explain`: the plan for a task, or why a task would treat a command, a host or a path as it does.

#include "base/address.hpp"
#include "base/console.hpp"
#include "base/process.hpp"
#include "boundary/git_policy.hpp"
#include "boundary/network_policy.hpp"
#include "boundary/request_rules.hpp"
#include "boundary/view/secret_files.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "command_rules/judge.hpp"
#include "command_rules/patterns.hpp"
#include "git/checkout.hpp"
#include "layers/carried_layer.hpp"
#include "planner/network_options.hpp"
#include "planner/planner.hpp"
#include "remote/laptop_link.hpp"
#include "settings/path_presets.hpp"
#include "settings/registry_presets.hpp"
#include "task/store/project_file.hpp"
#include "task/tools/tools.hpp"

namespace berm::cli {
namespace {

struct Explained {
    const Project& project;
    const Configuration& configuration;
    const Tier& tier;
    const Plan& plan;
};

std::string source_of(const Explained& what, const SettingSpec& spec, const std::optional<std::string>& value = {}) {
    const auto* given = last_where(what.configuration.values, [&](const SettingValue& one) {
        return one.is(spec) && (!value || (one.value == *value || one.value == what.plan.project.str() + *value));
    });
    return given != nullptr ? given->source : "default";
}

// A host that the user asks about, perhaps with one request to it.
struct Asked {
    Endpoint endpoint;
    std::string method;  // empty for the host as a whole
    std::string path;

    [[nodiscard]] bool is_on_web_port() const { return endpoint.port == https_port || endpoint.port == http_port; }
    [[nodiscard]] std::string host() const { return is_on_web_port() ? endpoint.host : endpoint.str(); }
    [[nodiscard]] bool is_allowed_by(const std::optional<Grant>& grant) const {
        if (!grant || method.empty() || grant->allows(method, path)) return grant.has_value();
        const auto is_it = [&](const std::string& pattern) { return covers_path(pattern, path); };
        return method == "POST" && grant->downloads_from(path) &&
               (path.ends_with("/git-upload-pack") || std::ranges::any_of(grant->reading_posts, is_it));
    }
};

// Takes [METHOD ]HOST[:PORT][/PATH] or [METHOD ]URL.
Result<Asked> parse_asked(std::string_view text) {
    auto [method, place] = cut(trim(text), ' ');
    if (place.empty()) std::swap(method, place);
    place = trim(place);
    Asked asked;
    if (const auto url = Url::parse(place)) {
        asked = {url->endpoint, "", url->path};
    } else {
        const auto host = cut(place, '/').first;
        const auto pattern = TRY(HostPattern::parse(host));
        asked = {{pattern.host, pattern.ports.empty() ? https_port : pattern.ports.front()},
                 "",
                 std::string(cut(place.substr(host.size()), '?').first)};
    }
    if (method.empty() && asked.path.empty()) return asked;
    asked.method =
        method.empty() ? "GET" : TRY(WrittenRule::parse(fmt::format("{} host", method))).requests.methods.front();
    if (asked.path.empty()) asked.path = "/";
    return asked;
}

// What one setting would allow by itself.
std::optional<Grant> grant_by(const SettingValue& given, const Endpoint& endpoint, const Path& home) {
    if (given.is(setting::host_ports)) {
        const bool is_it = endpoint.host == "localhost" && parse_port(given.value).value_or(Port{}) == endpoint.port;
        return is_it ? std::optional(Grant{}) : std::nullopt;
    }
    if (!contains(std::array{&setting::allow, &setting::allow_read, &setting::allow_private, &setting::secrets},
                  given.spec))
        return std::nullopt;
    const auto word = given.is(setting::secrets) ? cut(given.value, '@').second : given.value;
    const auto permit = given.is(setting::allow_read) ? Permit::download : Permit::everything;
    return decide({rules_for(word, permit, home).value_or(std::vector<HostRule>{})}, endpoint);
}

// "allow" and "download" are for the whole host, or for the request that was asked about.
std::string extent_of(const Grant& grant, const Asked& asked) {
    const auto is_it = [&](const RequestPattern& rule) { return covers_request(rule, asked.method, asked.path); };
    if (!grant.is_filtered) return "allow";
    if (!asked.method.empty()) return std::ranges::any_of(grant.requests, is_it) ? "allow" : "download";
    return grant.requests.empty() && contains(grant.downloads, RequestPattern{}) ? "download" : "some";
}

std::string option_to_allow(const Asked& asked, bool is_host_open) {
    const auto rule = asked.host() + asked.path;
    const bool is_read = asked.method.empty() || asked.method == "GET" || asked.method == "HEAD";
    if (is_read && !is_host_open)
        return "--allow " + (asked.is_on_web_port() ? narrowest_rule_for(asked.host()) : asked.host());
    if (!WrittenRule::parse(rule)) return (is_read ? "--allow-read " : "--allow ") + asked.host();
    return is_read ? shell_words({"--allow-read", rule}) : shell_words({"--allow", asked.method + " " + rule});
}

Result<Reasoning> explain_project_path(const Explained& what, const Path& whole) {
    const auto& repository = what.project.repository;
    const auto& settings = what.configuration.settings;
    const auto path = whole.relative_to(repository.top);
    const auto subject = path.empty() ? "." : path.str();
    if (const auto line = held_out_by(settings, repository.top).match(path, is_folder(whole)))
        return Reasoning{subject, "hidden", fmt::format("`hold_out` has {}, so only a clean room has it", *line),
                         source_of(what, setting::hold_out, line)};
    if (const auto line = hidden_by(settings, repository.top).match(path, is_folder(whole)))
        return Reasoning{subject, "hidden", fmt::format("`hide` has {}", *line), source_of(what, setting::hide, line)};
    if (Path(".git").contains(path))
        return Reasoning{subject, "absent", "a task has a git directory of its own", "built in"};
    const auto checkout = TRY(inspect_checkout(repository));
    const auto holds_path = [&](const Path& folder) { return folder.contains(path); };
    if (remote::laptop() != nullptr && !exists(whole) && has_secret_name(whole))
        return Reasoning{subject, "absent", "it is missing, or stayed on the laptop as a secret. --copy passes it in",
                         "built in"};
    const bool is_secret = contains(checkout.untracked, path) && looks_secret(whole);
    if (is_secret || repository.git.run({"check-ignore", "-q", "--", "./" + subject})) {
        const auto* asked = last_where(what.configuration.values, [&](const SettingValue& one) {
            return (one.is(setting::copy) || one.is(setting::carry)) && Path(one.value).contains(whole);
        });
        const std::string carried = "it is copied in, and writes to it stay inside";
        if (asked != nullptr) return Reasoning{subject, "shown", carried, asked->source};
        if (is_secret)
            return Reasoning{subject, "hidden", "it is untracked, and looks like a secret. --copy passes it in",
                             "built in"};
        if (std::ranges::any_of(find_dependencies(repository.top, checkout.ignored), holds_path, &Carried::path))
            return Reasoning{subject, "shown", "as an installed dependency, " + carried, "built in"};
        return Reasoning{subject, "absent", "git ignores it. --copy or --carry passes it in", "built in"};
    }
    const auto source_of_line = [&](const SettingSpec& spec, const std::string& line) {
        const bool is_preset = contains(usual_tests(), line) && contains(settings.written.all(spec), tests_preset);
        return source_of(what, spec, is_preset ? tests_preset : line);
    };
    if (const auto line = frozen_by(settings, repository.top).match(path, is_folder(whole))) {
        return Reasoning{subject, "frozen",
                         fmt::format("`freeze` has {}, so it is read-only, and a change to it does not merge", *line),
                         source_of_line(setting::freeze, *line)};
    }
    if (const auto line = tests_by(settings, repository.top).match(path, is_folder(whole))) {
        return Reasoning{
            subject, "writable",
            fmt::format("`tests` has {}, so a task may change it, and must pass the start's version too", *line),
            source_of_line(setting::tests, *line)};
    }
    return Reasoning{subject, "writable", "it is in the project, so a change returns on the task's branch", "built in"};
}

// A sandbox judges each program as it starts. `explain` can only guess which ones a command line starts.
void add_commands_of(const Strings& words, std::vector<Strings>& commands) {
    constexpr std::array starters{"env",    "xargs", "nohup",  "time", "timeout", "nice",
                                  "stdbuf", "flock", "setsid", "sh",   "bash"};
    if (words.empty() || commands.size() > 200) return;
    if (!contains(words.front(), ' ')) commands.push_back(words);
    const auto is_operator = [](const std::string& word) { return contains(Strings{"&&", "||", "|", ";", "&"}, word); };
    if (contains(words.front(), ' ')) {
        std::string spaced;
        for (const char letter : words.front()) spaced += letter == ';' ? " ; " : std::string(1, letter);
        const auto line = split_command(spaced).value_or(Strings{});
        for (auto start = line.begin(); start < line.end();) {
            const auto end = std::find_if(start, line.end(), is_operator);
            add_commands_of({start, end}, commands);
            start = end == line.end() ? end : end + 1;
        }
    } else if (contains(starters, Path(words.front()).name()) || contains(words.front(), '=') ||
               words.front().starts_with('-') || std::isdigit(static_cast<unsigned char>(words.front()[0])) != 0) {
        if (!contains(starters, Path(words.front()).name())) commands.pop_back();
        add_commands_of({words.begin() + 1, words.end()}, commands);
    }
}

Reasoning explain_exec(const Explained& what, const Strings& command) {
    auto environment = what.plan.environment;
    std::ranges::copy_if(command, std::back_inserter(environment),
                         [](const std::string& word) { return contains(word, '='); });
    std::vector<Strings> commands;
    add_commands_of(command, commands);
    if (commands.empty()) commands.push_back(command);
    Judge judge(what.plan.commands);
    Exec exec;
    Ruling ruling;
    for (const auto& words : commands) {
        const auto found =
            contains(words.front(), '/') ? words.front() : find_program(words.front(), environment_variable("PATH"));
        const Exec one{words.front(),
                       real_path(found.value_or("")).value_or(""),
                       words,
                       [&] { return what.plan.directory; },
                       [&] { return environment; },
                       false};
        auto its = judge.judge(one, [](const std::string& /*topic*/) { return false; });
        if (its.answer >= ruling.answer) std::tie(exec, ruling) = std::pair{one, std::move(its)};
    }
    Reasoning reasoning{exec.str(), std::string(name_of(ruling.answer)), ruling.why()};
    if (ruling.rule == nullptr) {
        reasoning.source = "commands.unlisted, " + source_of(what, setting::unlisted_commands);
    } else {
        reasoning.source = ruling.rule->source.empty() ? "the built-in rule " + ruling.rule->name : ruling.rule->source;
    }
    return reasoning;
}

Result<Reasoning> explain_git_address(const Explained& what, const std::string& address) {
    const auto place = TRY(parse_git_place(address));
    const auto subject = word_for(place);
    if (what.configuration.settings.untrusted)
        return Reasoning{subject, "never", "an untrusted task never gets your ssh keys",
                         source_of(what, setting::untrusted)};
    const auto granting = [&](const std::vector<SettingValue>& values, const SettingSpec& spec) {
        return last_where(values, [&](const SettingValue& given) {
            return given.is(spec) && covers({parse_git_place(given.value).value_or(GitPlace{})}, {place});
        });
    };
    for (const auto& [spec, answer] :
         {std::pair{&setting::allow_git_push, "allow"}, {&setting::allow_git, "download"}}) {
        if (const auto* given = granting(what.configuration.values, *spec))
            return Reasoning{subject, answer, given->str(), given->source};
    }
    for (const auto* spec : {&setting::allow_git_push, &setting::allow_git}) {
        if (const auto* given = granting(what.configuration.left_out, *spec))
            return Reasoning{subject, "never", given->str() + " is left out until `berm trust`", given->source};
    }
    return Reasoning{subject, "never",
                     fmt::format("your ssh keys are not lent for it. {} would", shell_words({"--allow-git", subject})),
                     "default"};
}

Result<Reasoning> explain_host(const Explained& what, const std::string& host) {
    if (mentions(host, "ssh://") || contains(cut(host, '/').first, '@')) return explain_git_address(what, host);
    const auto asked = TRY(parse_asked(host));
    const auto& endpoint = asked.endpoint;
    const auto subject = endpoint.str();
    auto local = endpoint;
    if (local.host == "127.0.0.1" || local.host == "host.docker.internal") local.host = "localhost";
    const auto opens_it = [&](const SettingValue& given) {
        return asked.is_allowed_by(grant_by(given, endpoint, what.plan.home)) ||
               asked.is_allowed_by(grant_by(given, local, what.plan.home));
    };
    const auto& gateway = what.plan.gateway;
    if (!gateway.model.name.empty() && local.str() == gateway.model.inside().str())
        return Reasoning{subject, "allow", "for inference on " + gateway.model.name,
                         source_of(what, setting::local_model)};
    const auto grant = decide(gateway.rules, endpoint);
    if (const auto* given = last_where(what.configuration.values, opens_it);
        given != nullptr && (!grant || asked.is_allowed_by(grant)))
        return Reasoning{subject, extent_of(grant.value_or(Grant{}), asked), given->str(), given->source};
    if (!grant && what.plan.asking.about_hosts && !IpAddress::parse(endpoint.host) && asked.is_on_web_port())
        return Reasoning{subject, "ask", "it is not a listed host", source_of(what, setting::unlisted_hosts)};
    if (const auto* given = last_where(what.configuration.left_out, opens_it))
        return Reasoning{subject, "never", given->str() + " is left out until `berm trust`", given->source};
    return Reasoning{subject, "never",
                     local.host == "localhost" && !grant
                         ? fmt::format("nothing opens it. --host-port {} would", static_cast<unsigned>(local.port))
                         : fmt::format("nothing allows it. {} would", option_to_allow(asked, grant.has_value())),
                     "default"};
}

Result<Reasoning> explain_path(const Explained& what, const Path& path) {
    const auto whole = real_path(path.parent()).value_or(path.parent()) / path.name();
    if (what.plan.project.contains(whole)) return explain_project_path(what, whole);
    for (const auto& share : what.plan.shares) {
        const auto hides_it = [&](const Path& name) { return (share.source / name).contains(whole); };
        if (!share.source.contains(whole) || std::ranges::any_of(share.hidden, hides_it)) continue;
        return Reasoning{whole.str(), "shown", fmt::format("{} is shown, and writes to it stay inside", share.target),
                         share.required ? source_of(what, setting::copy) : "a toolchain or cache of yours"};
    }
    if (what.tier.shows_system_path(what.plan, whole))
        return Reasoning{whole.str(), "shown", "it is part of the system, read-only", "built in"};
    return Reasoning{whole.str(), "absent", "it is outside the project. --copy shows it", "built in"};
}

std::string default_of(const SettingSpec& spec, const Plan& plan) {
    if (&spec == &setting::memory) return plan.limits.memory.str();
    if (&spec == &setting::disk) return plan.limits.disk.str();
    return *spec.standard != '\0' ? spec.standard : fmt::format("({})", *spec.unset != '\0' ? spec.unset : "none");
}

void add_settings(const Explained& what, std::vector<PlanRow>& rows) {
    for (const auto* spec : all_settings()) {
        if (*spec->key == '\0') continue;
        const auto first = rows.size();
        for (const auto& given : what.configuration.values) {
            if (!given.is(*spec)) continue;
            if (!spec->adds_up) rows.resize(first);
            const auto lent = what.configuration.shelf ? LentPath::of(given.value) : std::nullopt;
            rows.push_back({spec->key, lent ? lent->on_laptop.str() : given.value, given.source});
        }
        if (rows.size() == first) rows.push_back({spec->key, default_of(*spec, what.plan), "default"});
        for (const auto& given : what.configuration.left_out) {
            if (given.is(*spec)) rows.push_back({spec->key, given.value, given.source, false});
        }
    }
}

std::vector<PlanRow> explain_plan(const Explained& what) {
    const auto& plan = what.plan;
    std::vector<PlanRow> rows;
    add_settings(what, rows);
    rows.push_back({"project", plan.project.str(), "git"});
    rows.push_back({"tier", what.tier.name(), "isolation"});
    // `explain` fetches no image, so the plan was made without one.
    const bool has_image =
        what.configuration.settings.image || names_image(what.configuration.devcontainer.value_or(Devcontainer{}));
    for (const auto& share : plan.shares) {
        if (share.required || !has_image)
            rows.push_back({"shown", share.target.str(), share.required ? "copy" : "a toolchain or cache of yours"});
    }
    const auto composition = what.configuration.composition.value_or(Composition{});
    for (const auto& service : composition.services)
        rows.push_back(
            {"service " + service.name, service.build ? "built from its Dockerfile" : service.image, "compose"});
    Strings variables;
    for (const auto& entry : plan.environment) variables.emplace_back(cut(entry, '=').first);
    rows.push_back({"variables", join(variables, " "), "built in, and env"});
    constexpr std::array permits{"downloads", "everything", "private addresses"};
    for (const auto& rule : plan.gateway.rules.rules) {
        Strings ports;
        for (const auto port : rule.pattern.ports) ports.push_back(std::to_string(static_cast<unsigned>(port)));
        const auto& [methods, path] = rule.requests;
        rows.push_back(
            {"reachable",
             fmt::format("{}:{}{} ({})", rule.pattern.host, join(ports, ","), path,
                         methods.empty() ? permits.at(static_cast<std::size_t>(rule.permit)) : join(methods, ", ")),
             "network"});
    }
    for (const auto& rule : plan.commands.rules) {
        if (rule.source.empty())
            rows.push_back({"rule " + rule.name, fmt::format("{}: {}", name_of(rule.answer), rule.why), "built in"});
    }
    return rows;
}

std::string table_of(const std::vector<PlanRow>& rows) {
    std::string table;
    for (const auto& row : rows) {
        table += fmt::format("{:22} {:40} # {}{}\n", row.key, inert(row.value), inert(row.source),
                             row.applied ? "" : ", LEFT OUT until `berm trust`");
    }
    return table;
}

Result<int> explain(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto& repository = project.repository;
    const auto configuration = TRY(configure(project, repository, arguments.sandbox));
    if (configuration.obstacle) return Failure(*configuration.obstacle);
    const auto& tier = *TRY(project.tiers.pick(configuration.settings, project.host.data));
    auto plan = TRY(make_plan({.host = project.host,
                               .configuration = configuration,
                               .project = repository.top,
                               .directory = project.directory,
                               .git_directory = repository.common_directory,
                               .usual_size = tier.usual_size()}));
    const auto of_tools = TRY(tools::fit_plan(plan, project, configuration.settings, Purpose::work));
    const Explained what{project, configuration, tier, plan};
    const auto& options = arguments.options;
    std::vector<Reasoning> answers;
    if (!arguments.command.empty()) answers.push_back(explain_exec(what, arguments.command));
    for (const auto& host : options.all(host_option)) answers.push_back(TRY(explain_host(what, host)));
    for (const auto& path : options.all(explain_path_option)) {
        auto& subject = answers.emplace_back(TRY(explain_path(what, path))).subject;
        if (const auto* laptop = remote::laptop()) subject = laptop->on_laptop(subject).str();
    }

    if (options.has(json_option)) {
        print(explanation_as_json(answers.empty() ? explain_plan(what) : std::vector<PlanRow>{}, answers));
    } else if (answers.empty()) {
        print(table_of(explain_plan(what)));
    } else {
        for (const auto& one : answers)
            print(inert(fmt::format("{}: {}: {} ({})", one.subject, one.answer, one.why, one.source)) + "\n");
    }
    for (const auto& notice : configuration.notices) say(notice);
    if (const auto& keys = configuration.left_to_rig; !keys.empty())
        say("these keys of the laptop's config.toml describe a machine, so the rig's own count: " + join(keys, ", "));
    for (const auto& notice : of_tools) say(notice);
    return 0;
}

}  // namespace

Handlers explain_handlers() {
    return {{"explain", explain}};
}

}  // namespace berm::cli
