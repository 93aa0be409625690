#include "task/services/switchboard.hpp"

namespace berm::services {

using namespace protocol;

namespace {

// Odd, as the host's streams are, and far from those of published ports.
StreamId stream_number(std::uint32_t count) {
    return StreamId{static_cast<std::uint32_t>(first_connection) | (1U << 30U) | (count << 1U) | 1U};
}

}  // namespace

Switchboard::Switchboard(const std::vector<ServiceSpec>& services, const std::optional<ServiceSpec>& task) {
    for (const auto& spec : services) members_.push_back({spec, members_.size()});
    members_.push_back({task.value_or(ServiceSpec{}), members_.size()});
    for (const auto& member : members_) {
        const auto* other = last_where(members_, [&](const Member& one) {
            return !one.spec.name.empty() && one.spec.name == member.spec.shares_network_of;
        });
        if (other == nullptr) continue;
        const auto [from, to] = std::pair{member.network, other->network};
        for (auto& one : members_) {
            if (one.network == from) one.network = to;
        }
    }
}

Strings Switchboard::names_of_network(std::size_t network) const {
    Strings names;
    for (const auto& member : members_) {
        if (member.network != network || member.spec.name.empty()) continue;
        names.push_back(lower_case(member.spec.name));
        append(names, member.spec.aliases);
    }
    std::erase(names, "localhost");
    return names;
}

std::map<Port, Switchboard::Server> Switchboard::servers_for(std::size_t client, std::size_t network) const {
    const bool is_own = members_[client].network == network;
    std::map<Port, Server> servers;
    for (std::size_t at = 0; at < members_.size(); ++at) {
        if (at == client || members_[at].network != network) continue;
        for (const auto port : members_[at].ports)
            servers.emplace(port, Server{at, {is_own ? "localhost" : outward_address, port}});
    }
    if (client != task() || !is_own) return servers;
    // The task's localhost takes the place of the host's. A port is published for all who share the service's network.
    for (const auto& member : members_) {
        for (const auto& [outer, inner] : member.spec.ports) {
            for (std::size_t at = 0; at < task(); ++at) {
                if (members_[at].network == member.network && contains(members_[at].ports, inner))
                    servers.emplace(outer, Server{at, {outward_address, inner}});
            }
        }
    }
    return servers;
}

void Switchboard::announce() {
    for (std::size_t client = 0; client < members_.size(); ++client) {
        auto& member = members_[client];
        for (std::size_t network = 0; member.guest && network < members_.size(); ++network) {
            Peer peer{names_of_network(network)};
            if (network == member.network) peer.names.insert(peer.names.begin(), "localhost");
            if (peer.names.empty()) continue;
            for (const auto& server : servers_for(client, network)) peer.ports.push_back(server.first);
            const auto [told, is_new] = member.told.try_emplace(peer.names.front());
            if (std::exchange(told->second, peer.ports) != peer.ports || is_new) member.guest->send(peer);
        }
    }
}

void Switchboard::join(std::size_t member, const GuestLink& guest) {
    members_.at(member).guest = guest;
    announce();
}

void Switchboard::leave(std::size_t member) {
    members_.at(member).guest.reset();
    members_[member].ports.clear();
    for (const auto& [side, flow] : flows_) {
        const auto& guest = members_[flow.other.first].guest;
        if (side.first != member || !guest) continue;
        guest->send(End{flow.other.second, true});
        guest->send(Reset{flow.other.second});
    }
    std::erase_if(flows_,
                  [&](const auto& entry) { return entry.first.first == member || entry.second.other.first == member; });
    announce();
}

Result<> Switchboard::connect(std::size_t client, const Connect& request) {
    const Side near{client, request.stream};
    if (request.stream < first_connection || (static_cast<std::uint32_t>(request.stream) & 1U) != 0 ||
        flows_.contains(near))
        return fail("the guest opened a connection on a stream that is not its own");
    const auto name = request.destination.host.substr(peer_mark.size());
    std::map<Port, Server> servers;
    for (std::size_t network = 0; network < members_.size(); ++network) {
        const auto names = network == members_[client].network ? Strings{"localhost"} : names_of_network(network);
        if (!names.empty() && names.front() == name) servers = servers_for(client, network);
    }
    const auto server = servers.find(request.destination.port);
    if (server == servers.end() || flows_.size() >= 2 * most_connections) {
        members_[client].guest->send(End{request.stream, true});
        return {};
    }
    const Side far{server->second.member, stream_number(connections_++)};
    flows_[near] = {far};
    flows_[far] = {near};
    members_[far.first].guest->send(Connect{far.second, server->second.place});
    return {};
}

// The guests keep each other to the window. It is checked here too, so that the guest who overruns it is the one cut
// off.
Result<> Switchboard::pass_on(const Side& from, StreamMessage& message) {
    auto& out = flows_.at(from);
    const auto to = out.other;
    auto& back = flows_.at(to);
    if (const auto* data = std::get_if<Data>(&message)) {
        out.unacknowledged += static_cast<std::uint32_t>(data->bytes.size());
        if (out.unacknowledged > stream_window + 65536) return fail("a stream ran past its window");
    } else if (const auto* credit = std::get_if<Credit>(&message)) {
        if (credit->bytes > back.unacknowledged) return fail("the guest took more than it was sent");
        back.unacknowledged -= credit->bytes;
    } else if (const auto* end = std::get_if<End>(&message)) {
        out.has_ended = true;
        back.has_ended = back.has_ended || end->broken;
    } else {
        back.has_ended = true;
    }
    const bool is_over = out.has_ended && back.has_ended;
    std::visit(
        [&](auto& body) {
            body.stream = to.second;
            members_[to.first].guest->send(std::move(body));
        },
        message);
    if (!is_over) return {};
    flows_.erase(from);
    flows_.erase(to);
    return {};
}

void Switchboard::note_clash(std::size_t member, const Endpoint& destination) {
    constexpr std::size_t most_notices = 10;
    auto notice = fmt::format("{} could not reach a service at {}:{}, since it has its own use for that port",
                              member == task() ? "the task" : members_[member].spec.name,
                              destination.host.substr(peer_mark.size(), 253), static_cast<unsigned>(destination.port));
    if (notices_.size() < most_notices && !contains(notices_, notice)) notices_.push_back(std::move(notice));
}

Result<bool> Switchboard::handle(std::size_t member, FromGuest& message) {
    if (!members_.at(member).guest) return false;
    const auto* request = std::get_if<Connect>(&message);
    const auto* clash = std::get_if<Clash>(&message);
    if (const auto* listening = std::get_if<Listening>(&message)) {
        if (listening->ports.size() > most_peer_ports) return fail("the guest reported too many ports");
        // A task that took no service's place has no name, and nothing reaches it.
        if (!members_[member].spec.name.empty()) members_[member].ports = listening->ports;
        announce();
    } else if (request != nullptr && request->destination.host.starts_with(peer_mark)) {
        TRY(connect(member, *request));
    } else if (clash != nullptr && clash->destination.host.starts_with(peer_mark)) {
        note_clash(member, clash->destination);
    } else if (const Side side{member, stream_in(message)}; request == nullptr && flows_.contains(side)) {
        auto about_stream = narrowed<StreamMessage>(message);
        if (about_stream) TRY(pass_on(side, *about_stream));
    } else {
        return false;
    }
    return true;
}

}  // namespace berm::services
