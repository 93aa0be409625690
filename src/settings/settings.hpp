#pragma once

// The typed value of every setting, and what table.inc says about each.

#include <span>

#include "base/loop.hpp"
#include "protocol/command_rules.hpp"
#include "protocol/network_rules.hpp"
#include "settings/options.hpp"
#include "settings/task_name.hpp"
#include "tiers/isolation.hpp"

namespace berm {

// Of all the values that are given, the highest counts.
template <class Value>
struct Highest : std::optional<Value> {};

struct Settings {
    // Passes over a value that cannot be read, so that any stored task opens.
    explicit Settings(Options options = {});
    // Like the constructor, but such a value is an error that names its option.
    static Result<Settings> checked(Options options);

    Options written;
#define SETTING(field, Type, ...) Type field{};
#include "settings/table.inc"
#undef SETTING
};

// A row of the table. As an OptionSpec, it names the setting among written options.
struct SettingSpec : OptionSpec {
    // The heading in `--help`.
    enum class Group : std::uint8_t { own, everyday, files, network, verdicts, limits, system, tiers, files_only };
    // What a project's file may do with the setting before it is trusted.
    enum class Untrusted : std::uint8_t {
        may_add,    // any value only tightens
        may_lower,  // or for a flag, set it false
        may_raise,
        may_fill,  // where the user has not set it
        may_list,  // unless the user restricts unlisted commands
        may_not,
        never,  // not even when trusted
    };
    // Setup and a clean room get only the settings that affect them. A verdict lapses when one that affects it changes.
    enum Affects : std::uint8_t { setup = 1, clean_room = 2, verdict = 4 };

    // What becomes of a value in a laptop's config.toml, for a task on a rig.
    enum class Laptops : std::uint8_t {
        holds,
        stays,     // it describes the machine, so the rig's own counts
        is_least,  // it becomes `min_isolation`
    };

    const char* key;  // in a file; empty where no file can set it
    Group group;
    const char* standard;  // the default, as a value
    const char* unset;     // the default in words, where it is no value
    unsigned affects;
    Untrusted untrusted;
    const char* opens;        // for `berm trust`: "... VALUE"; or why a project never sets it
    const char* doctor_help;  // where `berm doctor` takes the option too
    Laptops laptops;
    bool adds_up;  // the setting is a list
    // Checks one value. For a value that has an order, it returns the place in that order.
    Result<std::uint64_t> (*check)(std::string_view value);
    void (*store)(Settings& settings, std::string_view value);
};

namespace setting {
#define SETTING(field, ...) extern const SettingSpec field;
#include "settings/table.inc"
#undef SETTING
}  // namespace setting

std::span<const SettingSpec* const> all_settings();
// These give null where there is none.
const SettingSpec* setting_with_key(std::string_view key);
const SettingSpec* setting_with_option(std::string_view option);
// The options of the settings that affect something.
Options affecting(const Options& options, SettingSpec::Affects what);

}  // namespace berm
