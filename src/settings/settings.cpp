#include "settings/settings.hpp"

#include "base/image_name.hpp"
#include "boundary/git_policy.hpp"
#include "command_rules/built_in.hpp"
#include "command_rules/patterns.hpp"
#include "settings/env_file.hpp"
#include "settings/path_presets.hpp"
#include "settings/registry_presets.hpp"

namespace berm {
namespace {

// The readers that the table names. Each takes one value, and its error says what a good one looks like.
namespace readers {

using Text = Result<std::string>;

// The text itself, if it passes a check or a parser.
template <auto Check>
Text text_if(std::string_view value) {
    TRY(Check(value));
    return std::string(value);
}

template <Permit How>
Text hosts(std::string_view value) {
    TRY(rules_without_mirrors(value, How));
    return std::string(value);
}

Text any_text(std::string_view value) {
    return std::string(value);
}

Text some_text(std::string_view value) {
    return trim(value).empty() ? fail("it is empty. Give a value, or leave it out") : any_text(value);
}

Text shell_command(std::string_view value) {
    return trim(value).empty() ? fail("it is empty. Give a shell command") : any_text(value);
}

Text variable(std::string_view value) {
    if (is_variable_name(cut(value, '=').first)) return any_text(value);
    return fail("that is not a variable's name. Give NAME=VALUE, or a NAME whose value is the host's");
}

Text secret(std::string_view value) {
    const auto [name, host] = cut(value, '@');
    // The value is not shown, in case it is the key itself.
    if (!is_variable_name(name) || host.empty())
        return fail(
            "give NAME@HOST. The value comes from the host's variable NAME, never from a file or the command line");
    TRY(HostPattern::parse(host));
    return any_text(value);
}

Text command_pattern(std::string_view value) {
    TRY(normal_pattern(value, built_in_command_rules().programs));
    return any_text(value);
}

Text built_in_rule(std::string_view value) {
    Strings names;
    for (const auto& rule : built_in_command_rules().rules) names.push_back(rule.name);
    if (contains(names, value)) return any_text(value);
    return fail("there is no built-in rule '{}'. The nearest is '{}'; `berm explain` lists them", value,
                nearest(value, names));
}

Result<bool> truth(std::string_view value) {
    return value != "false";
}

// A duration, or 0.
Result<Duration> patience(std::string_view value) {
    return value == "0" || value == "0s" || value == "0m" ? Duration{} : parse_duration(value);
}

Result<Answer> answer_for_hosts(std::string_view value) {
    const auto answer = parse_answer(value).value_or(Answer::allow);
    if (answer == Answer::allow) return fail(R"(give "never" or "ask". Hosts are allowed by name, in network.allow)");
    return answer;
}

Result<std::string> cloud_name(std::string_view value) {
    if (!cloud_named(value)) return fail("give bedrock, vertex, azure or none");
    return std::string(value);
}

// Without the "/v1" that clients add.
Result<Url> model_server(std::string_view value) {
    auto server = TRY(Url::parse(value));
    if (server.path.ends_with('/')) server.path.pop_back();
    if (server.path.ends_with("/v1")) server.path.resize(server.path.size() - 3);
    return server;
}

}  // namespace readers

// A row as the table spells it, with defaults.
struct Row {
    const char* option = "";
    const char* key = "";
    Takes takes = Takes::value;
    const char* placeholder = "";
    SettingSpec::Group group{};
    const char* help = "";
    const char* standard = "";
    const char* unset = "";
    unsigned affects = 0;
    SettingSpec::Untrusted untrusted{};
    const char* opens = "";
    const char* doctor_help = "";
    SettingSpec::Laptops laptops{};
};

template <class Field>
concept List = requires(Field field) { field.push_back(field.front()); } && !std::is_same_v<Field, std::string>;

template <class Field, class Value>
void put_in(Field& field, Value value) {
    if constexpr (List<Field>) {
        field.push_back(std::move(value));
    } else if constexpr (std::is_same_v<Field, Highest<Value>>) {
        field.emplace(std::max(field.value_or(value), value));
    } else {
        field = std::move(value);
    }
}

template <auto Read>
Result<std::uint64_t> check_with(std::string_view text) {
    [[maybe_unused]] auto value = TRY(Read(text));
    using Value = decltype(value);
    if constexpr (std::is_same_v<Value, Bytes>) return value.count;
    if constexpr (std::is_same_v<Value, Duration>) return static_cast<std::uint64_t>(value.count());
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) return static_cast<std::uint64_t>(value);
    return 0U;
}

template <auto Field, auto Read>
void store_with(Settings& settings, std::string_view text) {
    // Text is kept even if it fails its check, since dropping a line of `freeze` would loosen it.
    if constexpr (std::is_same_v<decltype(Read(text)), Result<std::string>>) {
        put_in(settings.*Field, std::string(text));
    } else if (auto value = Read(text)) {
        put_in(settings.*Field, std::move(*value));
    }
}

template <class Type, auto Field, auto Read>
constexpr SettingSpec spec_of(const Row& row) noexcept {
    constexpr bool is_flag = std::is_same_v<Type, bool>;
    return {{row.option, is_flag ? Takes::nothing : row.takes, row.placeholder, row.help},
            row.key,
            row.group,
            is_flag ? "false" : row.standard,
            row.unset,
            row.affects,
            row.untrusted,
            row.opens,
            row.doctor_help,
            row.laptops,
            List<Type>,
            check_with<Read>,
            store_with<Field, Read>};
}

// In here, a row's words mean the enumerators, and not the settings of the same names.
namespace rows {
using enum Takes;
using enum SettingSpec::Group;
using enum SettingSpec::Untrusted;
using enum SettingSpec::Affects;
using enum SettingSpec::Laptops;
using namespace readers;
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a type and a template's arguments
#define SETTING(field, Type, read, ...) \
    constexpr auto field##_row = spec_of<Type, &Settings::field, read>({__VA_ARGS__});
#include "settings/table.inc"
#undef SETTING
}  // namespace rows

constexpr std::array every_setting{
#define SETTING(field, ...) &setting::field,
#include "settings/table.inc"
#undef SETTING
};

const SettingSpec* setting_where(const char* SettingSpec::* member, std::string_view name) {
    const auto* found = std::ranges::find(every_setting, name, member);
    return name.empty() || found == every_setting.end() ? nullptr : *found;
}

}  // namespace

#define SETTING(field, ...) constexpr SettingSpec setting::field = rows::field##_row;
#include "settings/table.inc"
#undef SETTING

Settings::Settings(Options options) : written(std::move(options)) {
    for (const auto* spec : every_setting) {
        if (*spec->standard != '\0') spec->store(*this, spec->standard);
        for (const auto& value : written.all(*spec)) spec->store(*this, value);
    }
}

Result<Settings> Settings::checked(Options options) {
    for (const auto* spec : every_setting) {
        for (const auto& value : options.all(*spec)) {
            if (const auto good = spec->check(value); !good) return fail("--{}: {}", spec->name, good.error().message);
        }
    }
    return Settings(std::move(options));
}

std::span<const SettingSpec* const> all_settings() {
    return every_setting;
}

const SettingSpec* setting_with_key(std::string_view key) {
    return setting_where(&SettingSpec::key, key);
}

const SettingSpec* setting_with_option(std::string_view option) {
    return setting_where(&SettingSpec::name, option);
}

Options affecting(const Options& options, SettingSpec::Affects what) {
    Options kept;
    for (const auto* spec : every_setting) {
        if ((spec->affects & what) != 0) kept.add(*spec, options.all(*spec));
    }
    return kept;
}

}  // namespace berm
