#include "helpers/gateway/fetch.hpp"

#include "helpers/gateway/http_io.hpp"
#include "helpers/gateway/upstream.hpp"

namespace berm::gateway {

Result<Fetched> fetch(const Shared& shared, const Fetch& wanted) {
    constexpr std::size_t longest_reply = std::size_t{32} << 20U;
    const auto& url = wanted.url;
    const auto deadline = Clock::now() + wanted.patience;
    Control control;
    auto upstream = TRY(open_upstream(
        shared, control, {url.endpoint, url.secure ? Carries::our_tls : Carries::plain_http, wanted.private_addresses},
        deadline));
    Request request{wanted.json.empty() ? "GET" : "POST", url.path};
    request.headers.set("Host", as_typed(url.endpoint));
    request.headers.set("User-Agent", "berm");
    if (!url.credentials.empty()) request.headers.set("Authorization", basic_credentials(url));
    if (!wanted.json.empty()) {
        request.headers.set("Content-Type", "application/json");
        request.headers.set("Content-Length", std::to_string(wanted.json.size()));
    }
    TRY(upstream.send_head(request));
    TRY(upstream.channel.write(wanted.json, deadline));
    const auto response = TRY(Response::parse(TRY(read_head(upstream.channel, deadline)), request.method));
    return Fetched{response.status, TRY(read_whole_body(upstream.channel, response.body, deadline, longest_reply))};
}

}  // namespace berm::gateway
