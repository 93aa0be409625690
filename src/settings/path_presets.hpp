#pragma once

// Turns the settings that name paths into globs, with the built-in lists of presets/paths.toml.

#include "boundary/view/globs.hpp"
#include "settings/settings.hpp"

namespace berm {

constexpr const char* tests_preset = "@tests";

// One list of presets/paths.toml, by its dotted key.
Strings path_preset(std::string_view key);
// What `@tests` stands for.
Strings usual_tests();
// The names of the tables beneath `setup`.
Strings setup_registries();

Result<> check_glob_or_preset(std::string_view line);
Result<> check_held_out(std::string_view line);
Globs frozen_by(const Settings& settings, const Path& project);
// If `tests` is set, the test runners' own settings files count as tests too.
Globs tests_by(const Settings& settings, const Path& project);
Globs held_out_by(const Settings& settings, const Path& project);
enum class HeldOut : std::uint8_t { hidden, shown };
Globs hidden_by(const Settings& settings, const Path& project, HeldOut held_out = HeldOut::hidden);

}  // namespace berm
