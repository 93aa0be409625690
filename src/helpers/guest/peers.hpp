#pragma once

// The guest's part in joining a task and its services: it stands in for each peer's servers, and reports its own.

#include "base/address.hpp"
#include "protocol/connections.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

class Peers {
public:
    Peers(Loop& loop, protocol::HostLink& host, protocol::Connections& connections)
        : loop_(loop), host_(host), connections_(connections) {}

    void take(const protocol::Peer& peer);
    // Nothing if no peer has this name.
    std::optional<IpAddress> resolve(const std::string& name);
    [[nodiscard]] bool has_on_localhost(Port port) const;

private:
    struct Known {
        protocol::Peer peer;
        std::string address;
        bool is_wanted = false;  // listeners open only then, since each may be in the way of a server here
        std::map<Port, protocol::Listeners> listeners;
    };
    void listen_for(Known& known);

    Loop& loop_;
    protocol::HostLink& host_;
    protocol::Connections& connections_;
    std::map<std::string, Known> known_;  // by first name
};

class OwnServers {
public:
    // `is_guests` tells the ports of localhost on which the guest itself listens.
    OwnServers(Loop& loop, protocol::HostLink& host, std::function<bool(Port)> is_guests)
        : loop_(loop), host_(host), is_guests_(std::move(is_guests)) {}

    void start(const protocol::Company& company);
    void overhear(const protocol::ToGuest& message);
    // Looks often for a while, as when a command starts or a socket is bound.
    void expect_news();
    void report();

private:
    void tick();
    bool has_opened();

    Loop& loop_;
    protocol::HostLink& host_;
    std::function<bool(Port)> is_guests_;
    protocol::Company company_;
    bool was_stopped_ = false;
    Loop::Watch timer_;
    Clock::time_point expected_;
    Clock::time_point worked_;
    Clock::time_point silent_;  // when it last had no server for others
    protocol::Listening reported_;
};

void write_service_log(const protocol::ServiceOutput& output);

}  // namespace berm::guest
