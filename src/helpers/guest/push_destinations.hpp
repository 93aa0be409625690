#pragma once

// Finds out from git where a `git push` would connect, so that nobody is asked about a push that cannot arrive.

#include "base/hosts.hpp"
#include "command_rules/judge.hpp"

namespace berm::guest {

// Empty for any other command, and wherever there is doubt.
std::vector<Endpoint> push_destinations(const Exec& exec, const std::vector<ProgramSyntax>& programs);

// Nothing for a path, a server on loopback, or a transport that git does not have by itself.
std::optional<Endpoint> endpoint_of_remote(std::string_view url);

}  // namespace berm::guest
