// The guest as a task's switch, or as the holder of one container's network.

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include <list>

#include "base/files.hpp"
#include "base/sockets.hpp"
#include "helpers/guest/containers/containers.hpp"
#include "helpers/guest/containers/links.hpp"
#include "helpers/guest/dns.hpp"
#include "helpers/guest/guest.hpp"

namespace berm::guest {
namespace {

// Docker's own resolver has this address, and some programs' settings name it.
constexpr const char* container_resolver = "127.0.0.11";
constexpr const char* relays_socket = "berm-gateway-relays";
constexpr std::uint32_t first_outside_address = 0x7f400001;
constexpr std::size_t most_outside_names = 256;

IpAddress address_from(std::uint32_t number) {
    const auto bytes = htonl(number);
    return IpAddress::from_v4(&bytes);
}

class NetworkHelper {
public:
    explicit NetworkHelper(Loop& loop) : loop_(loop) {}

    Result<> act(const protocol::ToHelper& request) {
        using namespace protocol;
        return std::visit(Cases{[](const AddLink& wish) { return add_link(wish); },
                                [](const JoinBridge& wish) { return join_bridge(wish); },
                                [](const RemoveLink& link) { return remove_link(link.name); },
                                [&](const KnownNames& names) { return learn(names); },
                                [](const auto& /*other*/) -> Result<> { return fail("that is not for a network"); }},
                          request);
    }

private:
    Loop& loop_;

    struct Doorway {
        Fd listener;
        std::string destination;
        Loop::Watch watch;
    };

    Result<> learn(const protocol::KnownNames& names) {
        if (!resolver_) TRY(start_resolver());
        // The engine mounts this same file in the container.
        if (names.hosts_file != names_.hosts_file) TRY(write_file("/etc/hosts", names.hosts_file));
        if (!names.gateway_ports.empty() && !relays_) relays_ = TRY(listen_abstract(relays_socket));
        names_ = names;
        return {};
    }

    Result<> start_resolver() {
        resolver_ = TRY(listen_for_queries(container_resolver));
        queries_ = loop_.watch(resolver_.get(), POLLIN, [this] { answer_query(); });
        return write_file("/etc/resolv.conf", fmt::format("nameserver {}\nsearch .\n", container_resolver));
    }

    void answer_query() {
        std::array<char, 1500> packet{};
        sockaddr_in sender{};
        socklen_t size = sizeof sender;
        auto* const from = reinterpret_cast<sockaddr*>(&sender);
        const auto count = recvfrom(resolver_.get(), packet.data(), packet.size(), 0, from, &size);
        const auto query = parse_dns_query({packet.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
        if (!query) return;
        const auto reply = dns_reply(*query, address_for(*query));
        sendto(resolver_.get(), reply.data(), reply.size(), 0, from, size);
    }

    std::optional<IpAddress> address_for(const DnsQuery& query) {
        std::vector<std::uint32_t> found;
        for (const auto& peer : names_.peers) {
            if (peer.name == query.name) found.push_back(peer.address);
        }
        // The replicas of a service take turns.
        if (query.wants_ipv4) ++turn_;
        if (!found.empty()) return address_from(found[turn_ % found.size()]);
        return relays_ && !query.name.ends_with(".arpa") ? open_doorways(query.name) : std::nullopt;
    }

    // A look-up tells nobody outside. The gateway judges the name once a connection comes.
    std::optional<IpAddress> open_doorways(const std::string& name) {
        const auto place = std::ranges::find(outside_names_, name) - outside_names_.begin();
        const auto address = address_from(first_outside_address + static_cast<std::uint32_t>(place));
        if (place < std::ssize(outside_names_)) return address;
        if (outside_names_.size() == most_outside_names || inert(name) != name) return std::nullopt;
        outside_names_.push_back(name);
        for (const auto port : names_.gateway_ports) {
            auto listener = listen_sharing_port(address.str(), static_cast<std::uint16_t>(port));
            if (!listener) continue;
            auto& doorway = doorways_.emplace_back(
                Doorway{std::move(*listener), fmt::format("{}:{}\n", name, static_cast<unsigned>(port))});
            doorway.watch = loop_.watch(doorway.listener.get(), POLLIN, [this, &doorway] { hand_to_relay(doorway); });
        }
        return address;
    }

    // The filter starts the next relay as soon as one has its connection.
    void hand_to_relay(const Doorway& doorway) {
        const auto connection = accept_connection(doorway.listener);
        if (!connection || !wait_for(relays_.get(), POLLIN, 30'000)) return;
        if (const auto relay = accept_connection(relays_))
            best_effort(send_descriptor(*relay, *connection, doorway.destination));
    }

    protocol::KnownNames names_;
    Fd resolver_;
    Loop::Watch queries_;
    std::size_t turn_ = 0;
    Fd relays_;
    Strings outside_names_;
    std::list<Doorway> doorways_;
};

}  // namespace

int serve_network(const protocol::HelperLink& filter) {
    Loop loop;
    NetworkHelper helper(loop);
    filter.serve(loop, [&](const protocol::ToHelper& request) -> Result<> {
        filter.send(answer_for(helper.act(request)));
        return {};
    });
    while (!filter.closed()) loop.turn();
    return 0;
}

int relay_to_gateway() {
    const auto holder = connect_abstract(relays_socket);
    if (!holder || !wait_for(holder->get(), POLLIN, -1)) return 1;
    std::string destination;
    const auto connection = receive_descriptor(*holder, destination);
    return connection && *connection && write_all(STDOUT_FILENO, destination) ? relay_streams(*connection) : 1;
}

}  // namespace berm::guest
