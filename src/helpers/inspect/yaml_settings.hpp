#pragma once

// Reads the YAML in which some agents keep settings, and in which a skill's header lists its hooks.

#include "protocol/inspect_messages.hpp"

namespace berm::inspect {

// The entries before the first mistake. An alias adds nothing, since aliases can multiply without end.
std::vector<TomlEntry> yaml_entries(std::string_view text);
// The `hooks` of a Markdown file's header alone, since agents forgive mistakes in the other fields.
std::string_view hooks_in_header(std::string_view markdown);

}  // namespace berm::inspect
