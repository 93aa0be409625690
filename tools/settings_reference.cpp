// Prints docs/reference/settings.md from the table of settings. `./dev docs` runs it.

#include "base/console.hpp"
#include "settings/settings.hpp"

namespace berm {
namespace {

constexpr std::string_view introduction = R"(# Settings

<!-- Made by `./dev docs` from src/settings/table.inc. -->

Most settings have both an option and a key. A key goes in `~/.config/berm/config.toml` or in a project's `berm.toml`, and a key such
as `network.allow` is written as `allow` under `[network]`. [Configuration](configuration.md) explains the two files and trust.

- A setting that takes a **list** adds up over both files and the command line. For any other setting, the last value counts.
  `--rm=false` turns off a flag that a file has set.
- **Untrusted file** says what a project's `berm.toml` may do with the setting before you run `berm trust`.
- **Also for** says where else the setting counts. Setup's sandbox and a clean room get only the settings that are marked for them,
  and a stored verdict lapses when a setting that is marked "verdict" changes. [Setup](setup.md) also gets your download hosts, plain
  variables and toolchains.
- **Laptop's file** says whether a value in a [laptop's](laptop.md) `config.toml` holds for its tasks on a rig.
)";

// In the orders of the two enumerations.
constexpr std::array headings{
    "The task", "Everyday",          "What a task sees", "The network",  "Verdicts and the loop",
    "Limits",   "The system inside", "Isolation",        "Only in files"};
constexpr std::array permissions{"may add to it",
                                 "may lower it",
                                 "may make it stricter",
                                 "may set it if you have not",
                                 "may add to it, unless you restrict `commands.unlisted`",
                                 "may not set it",
                                 "may never set it, even when trusted"};
constexpr std::array on_rig{"holds", "no: the rig's counts", "as `min_isolation`"};

std::string row_of(const SettingSpec& spec) {
    const bool is_flag = spec.takes == Takes::nothing;
    std::string value = is_flag ? "flag" : fmt::format("{}`{}`", spec.adds_up ? "list of " : "", spec.placeholder);
    for (auto at = value.find('|'); at != std::string::npos; at = value.find('|', at + 2)) value.insert(at, 1, '\\');
    Strings affected;
    for (const auto& [mask, name] : {std::pair{SettingSpec::setup, "setup"},
                                     {SettingSpec::clean_room, "clean room"},
                                     {SettingSpec::verdict, "verdict"}}) {
        if ((spec.affects & mask) != 0) affected.emplace_back(name);
    }
    const bool turns_off = is_flag && spec.untrusted == SettingSpec::Untrusted::may_lower;
    return fmt::format("| `{}` | {} | {} | {} | {} | {} | {} | {} |\n", spec.key,
                       spec.group == SettingSpec::Group::files_only ? "" : fmt::format("`--{}`", spec.name), value,
                       spec.help, is_flag || *spec.standard == '\0' ? spec.unset : fmt::format("`{}`", spec.standard),
                       turns_off ? "may turn it off" : permissions.at(static_cast<std::size_t>(spec.untrusted)),
                       join(affected, ", "), on_rig.at(static_cast<std::size_t>(spec.laptops)));
}

}  // namespace
}  // namespace berm

int main() {
    using namespace berm;
    print(introduction);
    for (std::size_t group = 0; group < headings.size(); ++group) {
        print(
            fmt::format("\n## {}\n\n| Key | Option | Value | Does | Default | Untrusted file | Also for "
                        "| Laptop's file |\n|---|---|---|---|---|---|---|---|\n",
                        headings.at(group)));
        for (const auto* spec : all_settings()) {
            if (static_cast<std::size_t>(spec->group) == group && *spec->key != '\0') print(row_of(*spec));
        }
    }
}
