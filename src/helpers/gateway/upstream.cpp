#include "helpers/gateway/upstream.hpp"

#include "base/encoding.hpp"
#include "helpers/gateway/dial_client.hpp"
#include "helpers/gateway/http_io.hpp"

namespace berm::gateway {
namespace {

Result<> ask_for_tunnel(Channel& channel, const Url& proxy, const Endpoint& endpoint, Deadline deadline) {
    Request request{"CONNECT", endpoint.str()};
    request.headers.set("Host", endpoint.str());
    if (!proxy.credentials.empty()) request.headers.set("Proxy-Authorization", basic_credentials(proxy));
    TRY(channel.write(request.str(), deadline));
    const auto response = TRY(Response::parse(TRY(read_head(channel, deadline)), "HEAD"));
    if (response.status / 100 != 2) return fail("the host's proxy answered with status {}", response.status);
    return {};
}

}  // namespace

std::string basic_credentials(const Url& url) {
    return "Basic " + to_base64(percent_decoded(url.credentials) + (contains(url.credentials, ':') ? "" : ":"));
}

Result<> Upstream::send_head(Request request) {
    if (http_proxy != nullptr) {
        request.target.insert(0, Url{.endpoint = endpoint}.str());
        request.headers.remove("proxy-authorization");
        if (!http_proxy->credentials.empty())
            request.headers.set("Proxy-Authorization", basic_credentials(*http_proxy));
    }
    return channel.write(request.str());
}

Result<Upstream> open_upstream(const Shared& shared, Control& control, const Destination& destination,
                               Deadline deadline) {
    const auto& endpoint = destination.endpoint;
    const bool plain_http = destination.carries == Carries::plain_http;
    const auto* proxy = shared.plan.host.proxy_for(endpoint, plain_http);
    const auto patience = std::chrono::ceil<Duration>(deadline - Clock::now());
    auto socket = TRY(ask_dialler(protocol::Dial{endpoint, plain_http, destination.private_addresses, patience},
                                  control.signal, patience));
    Upstream upstream{Channel(std::move(socket), control), endpoint, plain_http ? proxy : nullptr};
    if (proxy != nullptr && !plain_http) TRY(ask_for_tunnel(upstream.channel, *proxy, endpoint, deadline));
    if (destination.carries == Carries::our_tls)
        TRY(upstream.channel.start_tls(shared.tls.session_to(endpoint.host), deadline));
    return upstream;
}

}  // namespace berm::gateway
