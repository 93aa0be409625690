#include "config/command_presets.hpp"

#include "rules/commands/patterns.hpp"
#include "toml/packed.hpp"

namespace berm {
namespace {

constexpr std::string_view programs_text =
#include "programs.toml.inc"
    ;
constexpr std::string_view commands_text =
#include "commands.toml.inc"
    ;

// In the order of Condition.
constexpr std::array<std::string_view, 7> condition_names{"",
                                                          "names-a-package",
                                                          "writes-to-outer-database",
                                                          "deletes-outside",
                                                          "deletes-everything",
                                                          "names-credentials",
                                                          "names-docker-socket"};

Strings items_of(std::string_view text, char separator) {
    Strings items;
    for (const auto item : split(text, separator)) items.emplace_back(trim(item));
    return items;
}

void take_field(ProgramSyntax& program, const std::string& field, const TomlEntry& entry) {
    if (field == "also") program.also = items_of(entry.text(), ' ');
    if (field == "values") program.values = entry.text();
    if (field == "inline") program.inline_options = items_of(entry.text(), ' ');
    if (field == "runs") program.runs = entry.texts();
    if (field == "exact") program.exact = entry.text() == "true";
    if (field == "any_order") program.any_order = entry.text() == "true";
}

void take_field(CommandRule& rule, const std::string& field, const TomlEntry& entry) {
    if (field == "answer") rule.answer = parse_answer(entry.text()).value_or(Answer::never);
    if (field == "commands") std::ranges::replace(rule.commands = entry.text(), ',', '\n');
    if (field == "unless") rule.unless = items_of(entry.text(), ',');
    if (field == "covers") rule.covers = entry.text();
    if (field == "why") rule.why = entry.text();
    if (field == "instead") rule.instead = entry.text();
    if (field == "when")
        rule.when = static_cast<Condition>(std::ranges::find(condition_names, entry.text()) - condition_names.begin());
}

template <class Item>
std::vector<Item> tables_of(std::string_view text) {
    std::vector<Item> items;
    for (const auto& entry : unpack_toml(text)) {
        if (items.empty() || items.back().name != entry.key.front()) items.push_back({entry.key.front()});
        take_field(items.back(), entry.key.back(), entry);
    }
    return items;
}

CommandRule own_rule(const Setting& setting, Answer answer, const std::string& pattern) {
    constexpr std::array verbs{"allows", "asks about", "forbids"};
    return {.name = "rule " + pattern,
            .answer = answer,
            .commands = pattern,
            .why = fmt::format("{} {} `{}`", setting.source, verbs.at(static_cast<std::size_t>(answer)), pattern),
            .instead = "Do without it, or tell the user why you need it",
            .source = setting.source,
            .trusted = setting.trusted};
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

Result<Answer> parse_answer(std::string_view text) {
    const auto* found = std::ranges::find(answer_names, lower_case(text));
    if (found == answer_names.end()) return fail(R"('{}' is not an answer. Give "allow", "ask" or "never")", text);
    return static_cast<Answer>(found - answer_names.begin());
}

const CommandRules& built_in_command_rules() {
    static const CommandRules rules{tables_of<ProgramSyntax>(programs_text), tables_of<CommandRule>(commands_text)};
    return rules;
}

Result<CommandRules> plan_commands(const Configuration& configuration, const Plan& plan) {
    auto commands = built_in_command_rules();
    commands.surroundings = surroundings_of(plan);
    for (const auto& setting : configuration.settings) {
        const auto [table, name] = cut(setting.key->name, '.');
        if (table != "commands") continue;
        if (name == "without") {
            std::erase_if(commands.rules, [&](const CommandRule& rule) { return rule.name == setting.value; });
        } else if (name == "unlisted") {
            commands.unlisted = TRY(parse_answer(setting.value));
            if (setting.trusted) commands.unlisted_by_trusted = commands.unlisted;
        } else {
            const auto pattern = TRY(normal_pattern(setting.value, commands.programs));
            commands.rules.push_back(own_rule(setting, TRY(parse_answer(name)), pattern));
        }
    }
    return commands;
}

}  // namespace berm
