#pragma once

// Reads, edits and writes an agent's settings file. The settings are held as JSON, even where the file is TOML.

#include "base/json.hpp"
#include "base/path.hpp"

namespace berm::agents {

// An empty object where there is no file. TOML's dates are left out, and named in `unread`.
Result<Json> read_agent_settings(const Path& file, Strings* unread = nullptr);
std::string settings_text(const Path& file, const Json& settings);

// Objects merge, and anything else replaces.
void lay_over(Json& settings, const Json& more);
// `dotted` is a key such as "permissions.allow". False if there is no such setting.
bool remove_setting(Json& settings, std::string_view dotted);
// An item of a list goes by its index. Null if there is no such setting.
Json* find_setting(Json& settings, const Strings& key);
bool has_secret(const Json& value);
// Returns the names of what it removed.
Strings remove_secret_settings(Json& settings);

}  // namespace berm::agents
