#include "planner/commands.hpp"

#include "command_rules/built_in.hpp"
#include "command_rules/patterns.hpp"

namespace berm {
namespace {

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

}  // namespace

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

}  // namespace berm
