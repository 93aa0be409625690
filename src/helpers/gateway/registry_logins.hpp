#pragma once

#include "helpers/gateway/http.hpp"
#include "helpers/gateway/scrubber.hpp"
#include "protocol/network_rules.hpp"

// Adds the user's login to downloads from their own package registries.
namespace berm::gateway {

// The login with the longest path that covers a request. Null for an upload, and for a page of the user's account.
const RegistryLogin* login_for(const std::vector<RegistryLogin>& logins, const Endpoint& destination, Request request,
                               const Strings& reading_posts);

// Returns what takes the login out of the reply.
Scrubber put_in_login(Request& request, const RegistryLogin& login);

}  // namespace berm::gateway
