#pragma once

// The only network that services have. It tells each sandbox of the others' servers, and passes a connection's messages
// from one guest to another. It opens no socket, so nothing that it carries can reach the host.

#include <map>

#include "protocol/compose.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::services {

class Switchboard {
public:
    // The services are numbered in their order, and the task comes last.
    Switchboard(const std::vector<ServiceSpec>& services, const std::optional<ServiceSpec>& task);
    [[nodiscard]] std::size_t task() const { return members_.size() - 1; }

    void join(std::size_t member, const protocol::GuestLink& guest);
    // Breaks the member's connections.
    void leave(std::size_t member);
    // False if the message is not about a peer. An error means that the guest broke the protocol.
    Result<bool> handle(std::size_t member, protocol::FromGuest& message);
    [[nodiscard]] const Strings& notices() const { return notices_; }

private:
    struct Member {
        ServiceSpec spec;
        std::size_t network = 0;  // members with the same number share localhost and their names
        std::optional<protocol::GuestLink> guest;
        std::vector<Port> ports;
        std::map<std::string, std::vector<Port>> told;  // by the peer's first name
    };
    struct Server {
        std::size_t member = 0;
        Endpoint place;
    };
    using Side = std::pair<std::size_t, protocol::StreamId>;
    // One direction of a connection, filed under its sender.
    struct Flow {
        Side other;
        std::uint32_t unacknowledged = 0;
        bool has_ended = false;
    };

    [[nodiscard]] Strings names_of_network(std::size_t network) const;
    [[nodiscard]] std::map<Port, Server> servers_for(std::size_t client, std::size_t network) const;
    void announce();
    Result<> connect(std::size_t client, const protocol::Connect& request);
    Result<> pass_on(const Side& from, protocol::StreamMessage& message);
    void note_clash(std::size_t member, const Endpoint& destination);

    std::vector<Member> members_;
    std::map<Side, Flow> flows_;
    std::uint32_t connections_ = 0;
    Strings notices_;
};

}  // namespace berm::services
