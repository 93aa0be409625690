#pragma once

// Puts the user's keys and registry logins into the task's requests, so that the task never holds them.

#include "helpers/gateway/http.hpp"
#include "helpers/gateway/scrubber.hpp"
#include "protocol/network_rules.hpp"

namespace berm::gateway {

// Judges by the last word of a header's or a parameter's name.
bool names_credential(std::string_view given);
// Whether a request's path is one of `folders` or beneath one, however a server reads it.
bool is_beneath(std::string_view path, const Strings& folders);
bool is_for_path(const Secret& secret, std::string_view path);

// Puts the keys of one host in place of their placeholders, where a request carries a credential and nowhere else: in a
// body or a title, the server would store the key for the task to read. Any other credential is refused, since it would
// open the sender's own account as a way out. Returns what must be taken out of the reply.
Result<Scrubber> put_in_keys(Request& request, const std::vector<Secret>& secrets, bool over_tls);

// The registry login with the longest path that covers a request. Null for an upload or a page of the user's account.
const RegistryLogin* login_for(const std::vector<RegistryLogin>& logins, const Endpoint& destination, Request request,
                               const Strings& reading_posts);

// Adds a registry login to a download. Returns what takes the login out of the reply.
Scrubber put_in_login(Request& request, const RegistryLogin& login);

}  // namespace berm::gateway
