#include "config/configuration.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

using Kind = TomlEntry::Kind;

bool is_table_name(const std::string& name) {
    return std::ranges::any_of(all_keys(),
                               [&](const Key& key) { return std::string_view(key.name).starts_with(name + "."); });
}

Failure unknown_key(const TomlEntry& entry, const std::string& name) {
    if (const auto* parent = key_named(join({entry.key.begin(), entry.key.end() - 1}, "."))) {
        return fail("{} is not a table. Write it as {}", parent->name,
                    Setting{parent, std::string_view(parent->name) == "env" ? "NAME=VALUE" : "..."}.str());
    }
    if (is_table_name(name)) return fail("{0} is a table. Write [{0}] on a line of its own, and its keys below", name);
    Strings names;
    for (const auto& key : all_keys()) names.emplace_back(key.name);
    if (entry.key.size() == 1 && !entry.is_list && entry.values.front().kind == Kind::table)
        names = {"network", "commands", "limits", "kubernetes"};
    const auto closest = nearest(name, names);
    const auto [table, field] = cut(closest, '.');
    std::string place;
    if (field.empty() && entry.key.size() > 1) place = ", which goes above the first [table]";
    if (!field.empty() && table != entry.key.front()) place = fmt::format(", which goes under [{}]", table);
    return fail("there is no key {}. The nearest is {}{}", name.substr(0, 100), closest, place);
}

Result<> check_value(const Key& key, const TomlEntry& entry, const TomlEntry::Value& value) {
    const bool is_flag = key.shape == Key::Shape::flag;
    if (is_flag && (entry.is_list || value.kind != Kind::boolean)) return fail("give true or false, with no quotes");
    if (key.shape == Key::Shape::one && entry.is_list) return fail("give one value, not a list");
    if (!is_flag && value.kind != Kind::text && value.kind != Kind::number) return fail("give text, in quotes");
    if (contains(value.text, '\0')) return fail("it holds a NUL character. Remove that");
    if (key.rank != nullptr) TRY(key.rank(value.text));
    return {};
}

}  // namespace

std::string Setting::str() const {
    if (key->shape == Key::Shape::flag) return fmt::format("{} = {}", key->name, value);
    if (key->shape == Key::Shape::one) return fmt::format("{} = \"{}\"", key->name, value);
    return fmt::format("{} = [\"{}\"]", key->name, value);
}

Result<std::vector<Setting>> parse_settings(std::string_view text, std::string_view file_name) {
    std::vector<Setting> settings;
    for (const auto& entry : TRY(parse_toml(text, file_name))) {
        const auto name = join(entry.key, ".");
        if (is_table_name(name) && !entry.is_list && entry.values.front().kind == Kind::table) continue;
        const auto* key = key_named(name);
        if (key == nullptr) return fail("{}:{}: {}", file_name, entry.line, unknown_key(entry, name).value().message);
        if (entry.values.empty() && (key->shape == Key::Shape::one || key->shape == Key::Shape::flag))
            return fail("{}:{}: {}: give one value, not a list", file_name, entry.line, name);
        for (const auto& value : entry.values) {
            auto source = fmt::format("{}:{}", file_name, value.line);
            if (auto good = check_value(*key, entry, value); !good)
                return fail("{}: {}: {}", source, name, good.error().message);
            settings.push_back({key, value.text, std::move(source)});
        }
    }
    return settings;
}

}  // namespace berm
