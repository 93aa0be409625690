#pragma once

// Filters the text of /etc/passwd and /etc/group for a sandbox.

#include <string>
#include <string_view>

namespace berm {

// The lines for other ids and names than those in `own`.
std::string other_accounts(std::string_view text, std::string_view own);
// The accounts of packages and not of people, with nothing but their names and ids.
std::string system_accounts(std::string_view text);

std::string_view account_field(std::string_view line, int index);

}  // namespace berm
