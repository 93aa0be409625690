#pragma once

// TLS towards the task and towards servers. The key of the task's certificate authority never leaves memory.

#include "helpers/gateway/channel.hpp"
#include "protocol/network_rules.hpp"

namespace berm::gateway {

class Tls {
public:
    // OpenSSL reads its configuration once, so this must come before the gateway loses its files.
    static Result<> read_system_settings();

    explicit Tls(const HostNetwork& host);
    ~Tls();

    Result<> make_authority();
    // The authority's certificate, as PEM; empty if there is none.
    [[nodiscard]] std::string authority() const;

    // Answers the task as `host`. Null on failure.
    [[nodiscard]] SslSession session_as(const std::string& host) const;
    // Speaks to `host`, and insists on a certificate for it that this machine trusts.
    [[nodiscard]] SslSession session_to(const std::string& host) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace berm::gateway
