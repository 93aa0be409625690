#include "settings/settings_file.hpp"

#include "boundary/helper/inspect.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

using Kind = TomlEntry::Kind;

bool is_table_name(const std::string& name) {
    return std::ranges::any_of(
        all_settings(), [&](const SettingSpec* spec) { return std::string_view(spec->key).starts_with(name + "."); });
}

Failure unknown_key(const TomlEntry& entry, const std::string& name) {
    if (const auto* parent = setting_with_key(join({entry.key.begin(), entry.key.end() - 1}, "."))) {
        return fail("{} is not a table. Write it as {}", parent->key,
                    SettingValue{parent, parent == &setting::env ? "NAME=VALUE" : "..."}.str());
    }
    if (is_table_name(name)) return fail("{0} is a table. Write [{0}] on a line of its own, and its keys below", name);
    Strings names;
    const bool is_table = entry.key.size() == 1 && !entry.is_list && entry.values.front().kind == Kind::table;
    for (const auto* spec : all_settings()) {
        const auto [table, field] = cut(spec->key, '.');
        if (!(is_table ? field : table).empty()) names.emplace_back(is_table ? table : spec->key);
    }
    const auto closest = nearest(name, names);
    const auto [table, field] = cut(closest, '.');
    std::string place;
    if (field.empty() && entry.key.size() > 1) place = ", which goes above the first [table]";
    if (!field.empty() && table != entry.key.front()) place = fmt::format(", which goes under [{}]", table);
    return fail("there is no key {}. The nearest is {}{}", name.substr(0, 100), closest, place);
}

Result<> check_value(const SettingSpec& spec, const TomlEntry& entry, const TomlEntry::Value& value) {
    const bool is_flag = spec.takes == Takes::nothing;
    if (is_flag && (entry.is_list || value.kind != Kind::boolean)) return fail("give true or false, with no quotes");
    if (!spec.adds_up && entry.is_list) return fail("give one value, not a list");
    const bool is_fit_number = value.kind == Kind::number && spec.takes != Takes::command;
    if (!is_flag && value.kind != Kind::text && !is_fit_number) return fail("give text, in quotes");
    if (contains(value.text, '\0')) return fail("it holds a NUL character. Remove that");
    TRY(spec.check(value.text));
    return {};
}

}  // namespace

std::string SettingValue::str() const {
    if (spec->takes == Takes::nothing) return fmt::format("{} = {}", spec->key, value);
    if (!spec->adds_up) return fmt::format("{} = \"{}\"", spec->key, value);
    return fmt::format("{} = [\"{}\"]", spec->key, value);
}

Result<std::vector<SettingValue>> parse_settings(const std::string& text, const std::string& file_name, Author author) {
    std::vector<SettingValue> settings;
    for (const auto& entry :
         TRY(author == Author::user ? parse_toml(text, file_name) : inspect_toml(text, file_name))) {
        const auto name = join(entry.key, ".");
        if (is_table_name(name) && !entry.is_list && entry.values.front().kind == Kind::table) continue;
        const auto* spec = setting_with_key(name);
        if (spec == nullptr) return fail("{}:{}: {}", file_name, entry.line, unknown_key(entry, name).value().message);
        if (entry.values.empty() && !spec->adds_up)
            return fail("{}:{}: {}: give one value, not a list", file_name, entry.line, name);
        for (const auto& value : entry.values) {
            auto source = fmt::format("{}:{}", file_name, value.line);
            if (auto good = check_value(*spec, entry, value); !good)
                return fail("{}: {}: {}", source, name, good.error().message);
            settings.push_back({spec, value.text, std::move(source)});
        }
    }
    return settings;
}

}  // namespace berm
