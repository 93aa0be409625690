#pragma once

#include <string>
#include <string_view>

// The text of /etc/passwd and /etc/group.
namespace berm {

// The lines for other ids and names than those in `own`.
std::string other_accounts(std::string_view text, std::string_view own);
// Those that belong to packages and not to people, with nothing but their names and ids.
std::string system_accounts(std::string_view text);

}  // namespace berm
