#pragma once

#include "boundary/view/globs.hpp"
#include "settings/settings.hpp"

// presets/paths.toml, which is built into the program.
namespace berm {

constexpr const char* tests_preset = "@tests";

// By its dotted key.
Strings path_preset(std::string_view key);
// What `@tests` stands for.
Strings usual_tests();
// The names of the tables beneath `setup`.
Strings setup_registries();

// A glob, or a preset.
Result<> check_glob_or_preset(std::string_view line);
Result<> check_held_out(std::string_view line);
Globs frozen_by(const Settings& settings, const Path& project);
// With any `tests`, the runners' settings too.
Globs tests_by(const Settings& settings, const Path& project);
Globs held_out_by(const Settings& settings, const Path& project);
enum class HeldOut : std::uint8_t { hidden, shown };
Globs hidden_by(const Settings& settings, const Path& project, HeldOut held_out = HeldOut::hidden);

}  // namespace berm
