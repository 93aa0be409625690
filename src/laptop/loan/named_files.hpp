#pragma once

// Lists a file or folder that the user has named, as it goes to a rig.

#include "boundary/view/globs.hpp"
#include "laptop/call.hpp"
#include "remote/manifest.hpp"

namespace berm::laptop {

struct NamedFiles {
    remote::Manifest manifest;  // of remote::LentEntry
    Strings notices;
};

// Hidden files are left out. So is what git has, where the setting is `copy` or `carry`.
Result<NamedFiles> list_named(const Call& call, const SettingSpec& spec, const Path& path, const Settings& settings);

// The project's git hooks that git itself does not have, less their secrets. Empty where there are none.
Result<NamedFiles> list_git_hooks(const Call& call, const Settings& settings);

// Spells the typed paths as the rig needs them to tell the project's from the others.
void settle_typed_paths(Call& call);

}  // namespace berm::laptop
