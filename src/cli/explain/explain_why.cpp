#include "base/address.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/network_policy.hpp"
#include "boundary/view/globs.hpp"
#include "boundary/view/secret_files.hpp"
#include "cli/explain/explanation.hpp"
#include "command_rules/judge.hpp"
#include "command_rules/patterns.hpp"
#include "git/checkout.hpp"
#include "layers/carried_layer.hpp"
#include "planner/network_options.hpp"
#include "settings/path_presets.hpp"
#include "settings/registry_presets.hpp"

namespace berm::cli {
namespace {

std::string source_of(const Explained& what, const SettingSpec& spec, const std::optional<std::string>& value = {}) {
    const auto* given = last_where(what.configuration.values, [&](const SettingValue& one) {
        return one.is(spec) && (!value || (one.value == *value || one.value == what.plan.project.str() + *value));
    });
    return given != nullptr ? given->source : "default";
}

bool opens(const SettingValue& given, const Endpoint& endpoint, const Path& home) {
    if (given.is(setting::host_ports))
        return endpoint.host == "localhost" && parse_port(given.value).value_or(Port{}) == endpoint.port;
    if (!contains(std::array{&setting::allow, &setting::allow_read, &setting::allow_private, &setting::secrets},
                  given.spec))
        return false;
    const auto word = given.is(setting::secrets) ? cut(given.value, '@').second : given.value;
    return decide({rules_for(word, Permit::everything, home).value_or(std::vector<HostRule>{})}, endpoint).has_value();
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

// A sandbox judges each program as it starts. Here it is a guess which ones a command line starts.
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
    } else if (contains(starters, Path(words.front()).name()) || words.front().find('=') != std::string::npos ||
               words.front().starts_with('-') || std::isdigit(static_cast<unsigned char>(words.front()[0])) != 0) {
        if (!contains(starters, Path(words.front()).name())) commands.pop_back();
        add_commands_of({words.begin() + 1, words.end()}, commands);
    }
}

}  // namespace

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

Result<Reasoning> explain_host(const Explained& what, const std::string& host) {
    Endpoint endpoint;
    if (const auto url = Url::parse(host)) {
        endpoint = url->endpoint;
    } else {
        const auto pattern = TRY(HostPattern::parse(host));
        endpoint = {pattern.host, pattern.ports.empty() ? https_port : pattern.ports.front()};
    }
    auto local = endpoint;
    if (local.host == "127.0.0.1" || local.host == "host.docker.internal") local.host = "localhost";
    const auto opens_it = [&](const SettingValue& given) {
        return opens(given, endpoint, what.plan.home) || opens(given, local, what.plan.home);
    };
    const auto& gateway = what.plan.gateway;
    if (!gateway.model.name.empty() && local.str() == gateway.model.inside().str())
        return Reasoning{endpoint.str(), "allow", "for inference on " + gateway.model.name,
                         source_of(what, setting::local_model)};
    if (const auto* given = last_where(what.configuration.values, opens_it)) {
        const bool download_only = decide(gateway.rules, endpoint).value_or(Grant{}).download_only;
        return Reasoning{endpoint.str(), download_only ? "download" : "allow", given->str(), given->source};
    }
    if (what.plan.asking.about_hosts && !IpAddress::parse(endpoint.host) &&
        (endpoint.port == https_port || endpoint.port == http_port))
        return Reasoning{endpoint.str(), "ask", "it is not a listed host", source_of(what, setting::unlisted_hosts)};
    if (const auto* given = last_where(what.configuration.left_out, opens_it))
        return Reasoning{endpoint.str(), "never", given->str() + " is left out until `berm trust`", given->source};
    const auto remedy =
        endpoint.port == https_port || endpoint.port == http_port ? narrowest_rule_for(endpoint.host) : endpoint.str();
    return Reasoning{endpoint.str(), "never",
                     local.host == "localhost"
                         ? fmt::format("nothing opens it. --host-port {} would", static_cast<unsigned>(local.port))
                         : fmt::format("nothing allows it. --allow {} would", remedy),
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

}  // namespace berm::cli
