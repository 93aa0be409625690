#pragma once

#include "config/options.hpp"
#include "rules/globs.hpp"

// presets/paths.toml, which is built into the program.
namespace berm {

constexpr const char* tests_preset = "@tests";

// By its dotted key.
Strings path_preset(std::string_view key);
// The names of the tables beneath `setup`.
Strings setup_registries();

// A glob, or a preset.
Result<> check_frozen(std::string_view line);
Globs frozen_by(const Options& options, const Path& project);
Globs hidden_by(const Options& options, const Path& project);

}  // namespace berm
