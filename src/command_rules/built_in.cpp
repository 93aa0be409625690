#include "command_rules/built_in.hpp"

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

}  // namespace berm
