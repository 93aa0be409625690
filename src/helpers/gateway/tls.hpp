#pragma once

// TLS towards the task and towards servers.

#include "helpers/gateway/channel.hpp"
#include "protocol/network_rules.hpp"

namespace berm::gateway {

class Tls {
public:
    // OpenSSL reads its configuration once, so this must come before the gateway loses its files.
    static Result<> read_system_settings();

    explicit Tls(const HostNetwork& host);
    ~Tls();

    // Without an authority, the gateway cannot answer the task as a server.
    Result<> take_authority(const Authority& authority);

    // Answers the task as `host`. Null on failure.
    [[nodiscard]] SslSession session_as(const std::string& host) const;
    // Speaks to `host`, and insists on a certificate for it that this machine trusts.
    [[nodiscard]] SslSession session_to(const std::string& host) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace berm::gateway
