#pragma once

#include "base/json.hpp"
#include "base/path.hpp"
#include "base/result.hpp"

// An agent's settings, as JSON whether its file is that or TOML.
namespace berm::agents {

// An empty object where there is no file. Dates and lists of tables in TOML do not come through, and are named in
// `unread`.
Result<Json> read_agent_settings(const Path& file, Strings* unread = nullptr);
std::string settings_text(const Path& file, const Json& settings);

// Objects merge, and anything else replaces.
void lay_over(Json& settings, const Json& more);
// Takes "permissions.allow".
void remove_setting(Json& settings, std::string_view dotted);
// Returns the names of what it removed.
Strings remove_secret_settings(Json& settings);

}  // namespace berm::agents
