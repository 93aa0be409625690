#include "helpers/guest/network.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>

#include "base/files.hpp"
#include "boundary/kernel/listeners.hpp"
#include "boundary/plan.hpp"
#include "protocol/connection_socket.hpp"
#include "protocol/container_messages.hpp"
#include "protocol/git_ssh.hpp"

namespace berm::guest {

using namespace protocol;

namespace {

constexpr std::size_t most_waiting_queries = 512;
constexpr std::size_t most_held_connections = 64;
constexpr std::uint32_t first_made_up_address = 0x7f'40'00'01;

}  // namespace

Network::Network(Loop& loop, HostLink& host, Streams& streams, Fd gateway_socket)
    : loop_(loop),
      host_(host),
      gateway_socket_(std::move(gateway_socket)),
      listeners_(loop),
      connections_(loop, host, streams, Connections::Side::guest) {}

Result<> Network::start(const Configure& settings) {
    has_peers_ = settings.company.has_peers;
    own_servers_.start(settings.company);
    ports_.insert(settings.shared_ports.begin(), settings.shared_ports.end());
    for (const auto port : settings.host_ports) {
        leading_out_.insert(port);
        TRY(listeners_.add_on_loopback(
            port, [this, port](Fd connection) { connections_.offer(std::move(connection), {"localhost", port}); }));
    }
    if (const Path socket = docker_socket_in_box; settings.has_docker) {
        listeners_.add(
            TRY(listen_in(TRY(open_file(socket.parent(), O_PATH | O_DIRECTORY)), socket.name())),
            [this](Fd connection) { connections_.offer(std::move(connection), {engine_api_host, http_port}); });
    }
    listeners_.add(TRY(listen_abstract(git_ssh_channel)),
                   [this](Fd connection) { connections_.offer(std::move(connection), {git_ssh_channel}); });
    resolver_ = TRY(listen_for_queries(resolver_address));
    queries_ = loop_.watch(resolver_.get(), POLLIN, [this] { take_query(); });
    return {};
}

bool Network::needs_port(Port port) {
    own_servers_.expect_news();
    // A peer may come to have any port.
    return ports_.contains(port) || (has_peers_ && port != Port{});
}

bool Network::leads_out(Port port) const {
    return leading_out_.contains(port) || container_ports_.contains(port) || peers_.has_on_localhost(port);
}

Result<bool> Network::handle(ToGuest& message) {
    own_servers_.overhear(message);
    if (const auto* route = std::get_if<Route>(&message)) {
        open_route(*route);
    } else if (const auto* peer = std::get_if<Peer>(&message)) {
        peers_.take(*peer);
    } else if (const auto* output = std::get_if<ServiceOutput>(&message)) {
        write_service_log(*output);
    } else if (const auto* wanted = std::get_if<ContainerPort>(&message)) {
        set_container_port(*wanted);
    } else if (const auto* request = std::get_if<Connect>(&message)) {
        const auto& [host, port] = request->destination;
        TRY(connections_.dial_loopback_port(request->stream, port, host == outward_address ? host : ""));
    } else {
        return connections_.handle(message);
    }
    return true;
}

void Network::set_container_port(const ContainerPort& wanted) {
    const auto port = wanted.port;
    container_ports_.erase(port);
    if (!wanted.is_open) return;
    const auto opened =
        container_ports_.try_emplace(port, loop_).first->second.add_on_loopback(port, [this, port](Fd connection) {
            connections_.offer(std::move(connection), {container_ports_host, port});
        });
    host_.send(ContainerPort{port, opened.has_value()});
}

void Network::take_query() {
    std::array<char, 1232> packet{};
    sockaddr_in sender{};
    socklen_t size = sizeof sender;
    const auto length =
        recvfrom(resolver_.get(), packet.data(), packet.size(), 0, reinterpret_cast<sockaddr*>(&sender), &size);
    auto query = parse_dns_query({packet.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))});
    if (!query) return;
    const auto name = query->name;
    if (const auto address = peers_.resolve(name)) return answer({std::move(*query), sender}, address);
    if (!asked_.contains(name)) host_.send(Lookup{name});
    asked_.emplace(name, Asked{std::move(*query), sender});
    if (asked_.size() >= most_waiting_queries) queries_->events = 0;
}

void Network::answer(const Asked& asked, const std::optional<IpAddress>& address) const {
    const auto reply = dns_reply(asked.query, address);
    sendto(resolver_.get(), reply.data(), reply.size(), 0, reinterpret_cast<const sockaddr*>(&asked.sender),
           sizeof asked.sender);
}

std::optional<IpAddress> Network::address_for(const std::string& host) {
    if (const auto literal = IpAddress::parse(host == "localhost" ? "127.0.0.1" : host)) return literal;
    if (!addresses_.contains(host) && addresses_.size() >= most_names) return std::nullopt;
    const auto next = htonl(first_made_up_address + static_cast<std::uint32_t>(addresses_.size()));
    return addresses_.try_emplace(host, IpAddress::from_v4(&next)).first->second;
}

void Network::open_route(const Route& route) {
    if (route.in_question) {
        held_[route.host];
    } else if (auto held = held_.extract(route.host)) {
        for (auto& [connection, port] : held.mapped()) hand_on(std::move(connection), {route.host, port});
    }
    const auto address = route.ports.empty() ? std::nullopt : address_for(route.host);
    if (!address && !route.ports.empty()) host_.send(Clash{{route.host, route.ports.front()}, true});
    for (const auto port : address ? route.ports : std::vector<Port>{}) {
        const Endpoint destination{route.host, port};
        if (listening_.contains(destination.str())) continue;
        auto socket = listen_sharing_port(address->str(), static_cast<std::uint16_t>(port));
        if (!socket) {
            host_.send(Clash{destination});
            continue;
        }
        listening_.insert(destination.str());
        if (confine::stands_for_localhost(*address)) leading_out_.insert(port);
        if (route.host != "localhost") ports_.insert(port);
        listeners_.add(std::move(*socket),
                       [this, destination](Fd connection) { hand_on(std::move(connection), destination); });
    }
    for (auto waiting = asked_.extract(route.host); waiting; waiting = asked_.extract(route.host))
        answer(waiting.mapped(), address);
    queries_->events = POLLIN;
}

void Network::hand_on(Fd connection, const Endpoint& destination) {
    if (const auto held = held_.find(destination.host); held != held_.end()) {
        if (held->second.size() >= most_held_connections) return reset_on_close(connection);
        held->second.emplace_back(std::move(connection), destination.port);
        return;
    }
    if (!gateway_socket_) return connections_.offer(std::move(connection), destination);
    if (!pass_connection(gateway_socket_, connection, destination)) reset_on_close(connection);
}

}  // namespace berm::guest
