#include "helpers/gateway/registry_logins.hpp"

#include <array>

#include "base/encoding.hpp"
#include "base/path.hpp"
#include "helpers/gateway/downloads.hpp"
#include "helpers/gateway/keys.hpp"

namespace berm::gateway {
namespace {

// A shorter text may well be in a package by chance, which would then fail its checksum.
constexpr std::size_t shortest_scrubbed = 12;
constexpr std::size_t shortest_scrubbed_header = 8;

// These lie among the packages of an npm registry, and show the account or hand out another token.
constexpr std::array account_routes{"/-/whoami/",  "/-/user/",          "/-/org/",         "/-/team/",
                                    "/-/v1/done/", "/-/npm/v1/tokens/", "/-/npm/v1/user/", "/api/npm/auth/"};

bool is_about_account(std::string_view path) {
    const auto plain = lower_case(percent_decoded(path)) + "/";
    const auto has = [&](const char* part) { return plain.find(part) != std::string::npos; };
    return std::ranges::any_of(account_routes, has) ||
           matches_route("**/api/npm/*/auth/*", plain);  // Artifactory's, for a scope
}

}  // namespace

const RegistryLogin* login_for(const std::vector<RegistryLogin>& logins, const Endpoint& destination, Request request,
                               const Strings& reading_posts) {
    const RegistryLogin* best = nullptr;
    for (const auto& login : logins) {
        const auto& place = login.place;
        if (place.endpoint.str() != destination.str() ||
            !is_beneath(request.path(), {place.path.empty() ? "/" : place.path}))
            continue;
        // Only a scoped package can be private there.
        if (login.only_if_refused && !percent_decoded(request.path()).starts_with("/@")) continue;
        if (best == nullptr || place.path.size() > best->place.path.size()) best = &login;
    }
    if (best == nullptr || is_about_account(request.path())) return nullptr;
    return screen_download(request, reading_posts) ? best : nullptr;
}

Scrubber put_in_login(Request& request, const RegistryLogin& login) {
    for (const char* name : {"authorization", "cookie", "upgrade"}) request.headers.remove(name);
    request.headers.set(login.header, login.value);
    // A compressed reply could not be searched.
    request.headers.set("Accept-Encoding", "identity");
    Scrubber scrubber;
    const auto credential = login.value.substr(login.value.rfind(' ') + 1);
    if (credential.size() >= shortest_scrubbed_header) scrubber.add(credential, "hidden");
    for (const auto& secret : login.secrets) {
        if (secret.size() >= shortest_scrubbed) scrubber.add_with_base64(secret, "hidden");
    }
    return scrubber;
}

}  // namespace berm::gateway
