#pragma once

// A reader for each family of package managers, and what they share.

#include "base/process.hpp"
#include "planner/mirrors.hpp"

namespace berm::mirrors {

Result<Mirrors> of_npm(const Path& home, const Path& project);
Result<Mirrors> of_python(const Path& home);
Result<Mirrors> of_cargo(const Path& home);
Result<Mirrors> of_go(const Path& home);
Result<Mirrors> of_maven(const Path& home);

// Empty where there is no such file.
Result<std::string> text_of_file(const Path& file);
// By the dotted key, as in "index.0.url". A list's items are joined by blanks.
Result<IniValues> values_of_toml(const Path& file);
// The names that follow `table` and a dot in such keys.
Strings names_under(const IniValues& values, const std::string& table);

std::string variable_or(const std::string& variable, std::string otherwise);
// The NAME of each variable that is called PREFIX NAME SUFFIX, in lower case and with '-' for '_'.
Strings names_in_variables(std::string_view prefix, std::string_view suffix);
// A registry's name as it is spelled within a variable's name.
std::string as_in_variable(std::string_view name);
// Fills in ${NAME}, ${NAME:-DEFAULT} and Maven's ${env.NAME} from the host's variables.
std::string filled_in(std::string_view text);
// Like filled_in, but leaves the URL's path alone, since the sandbox gets to see the path.
Result<Url> url_filled_in(std::string_view text);
Path settings_folder(const Path& home);
// Quotes text as TOML and YAML take it.
std::string in_quotes(std::string_view text);

// An index's files lie beside it, so its login is for the folder above a last name such as "simple".
Url above_index(Url url, const Strings& last_names);
// These add nothing for an empty login.
void add_login(Mirrors& found, Url place, const Account& account, const std::string& source);
void add_token(Mirrors& found, Url place, const std::string& header, const std::string& value,
               const std::string& source);
void add_login_of_url(Mirrors& found, const Url& place);
// The login in the URL itself, or else the one that ~/.netrc has for its host.
Result<> add_usual_login(Mirrors& found, const Url& place, const Path& home);

}  // namespace berm::mirrors
