#pragma once

// The sandbox's side of the network. An allowed name gets an address of the loopback range, where the guest listens and
// hands each connection on by that name. So clients need no proxy settings, and no look-up leaves the sandbox.

#include <netinet/in.h>

#include "helpers/guest/dns.hpp"
#include "helpers/guest/peers.hpp"
#include "protocol/connections.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

class Network {
public:
    Network(Loop& loop, protocol::HostLink& host, protocol::Streams& streams, Fd gateway_socket);

    Result<> start(const protocol::Configure& settings);
    // False if the message is not about the network.
    Result<bool> handle(protocol::ToGuest& message);
    void accept_waiting() { listeners_.accept_waiting(); }
    // Called as a command binds a port on every address. Whether the guest listens on that port too, or may come to.
    bool needs_port(Port port);
    void report_servers() { own_servers_.report(); }
    // Whether the server on this port of localhost is the guest, which passes connections on to the host.
    [[nodiscard]] bool leads_out(Port port) const;

private:
    struct Asked {
        DnsQuery query;
        sockaddr_in sender{};
    };

    void take_query();
    void answer(const Asked& asked, const std::optional<IpAddress>& address) const;
    void set_container_port(const protocol::ContainerPort& wanted);
    void open_route(const protocol::Route& route);
    std::optional<IpAddress> address_for(const std::string& host);
    void hand_on(Fd connection, const Endpoint& destination);

    Loop& loop_;
    protocol::HostLink& host_;
    Fd gateway_socket_;
    protocol::Listeners listeners_;
    std::map<Port, protocol::Listeners> container_ports_;
    protocol::Connections connections_;
    Peers peers_{loop_, host_, connections_};
    OwnServers own_servers_{loop_, host_, [this](Port port) { return leads_out(port); }};
    bool has_peers_ = false;
    Fd resolver_;
    Loop::Watch queries_;
    std::multimap<std::string, Asked> asked_;
    std::map<std::string, IpAddress> addresses_;
    std::set<std::string> listening_;
    std::set<Port> ports_;
    std::set<Port> leading_out_;
    // By host, the connections that wait for the user.
    std::map<std::string, std::vector<std::pair<Fd, Port>>> held_;
};

}  // namespace berm::guest
