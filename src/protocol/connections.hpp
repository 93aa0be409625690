#pragma once

// Carries TCP connections over a link. Either side can listen, and either can dial.

#include <list>
#include <set>

#include "base/sockets.hpp"
#include "protocol/streams.hpp"

namespace berm::protocol {

class Listeners {
public:
    using Handler = std::function<void(Fd connection)>;

    explicit Listeners(Loop& loop) : loop_(loop) {}
    void add(Fd socket, Handler handler);
    // On 127.0.0.1, and on ::1 where there is one.
    Result<> add_on_loopback(Port port, const Handler& handler);
    void accept_waiting();

private:
    struct Listener {
        Fd socket;
        Handler handler;
        Loop::Watch watch;
    };
    // False if no connection was waiting.
    static bool accept_from(const Listener& listener);

    Loop& loop_;
    std::list<Listener> listeners_;
};

class Connections {
public:
    enum class Side : std::uint8_t { guest, host };
    template <class AnyLink>
    Connections(Loop& loop, const AnyLink& link, Streams& streams, Side side)
        : loop_(loop), link_(link.stream()), streams_(streams), side_(side) {}

    // Asks the other side to take an accepted connection to `destination`.
    void offer(Fd connection, const Endpoint& destination);

    // The answers to a Connect. An error means that the peer broke the protocol. `first_try` is an address.
    Result<> dial_loopback_port(StreamId stream, Port port, const std::string& first_try = {});
    Result<> join(StreamId stream, Fd socket);
    void turn_down(StreamId stream) { link_.send(End{stream, true}); }

    // Takes any other message about a connection. False if the message is about none.
    template <class Messages>
    Result<bool> handle(Messages& message) {
        auto about_connection =
            stream_in(message) >= first_connection ? narrowed<StreamMessage>(message) : std::nullopt;
        if (about_connection) TRY(take(*about_connection));
        return about_connection.has_value();
    }

    [[nodiscard]] bool is_delivering() const { return !dialling_.empty() || streams_.has_unwritten(); }
    [[nodiscard]] const std::set<Port>& unanswered() const { return unanswered_; }

private:
    struct Dialling {
        Port port{};
        Strings addresses;  // still to be tried, last first
        Fd socket;
        Loop::Watch watch;
        std::vector<StreamMessage> early;  // what the peer sent meanwhile
        std::size_t early_bytes = 0;
    };

    Result<> take(StreamMessage& message);
    // False if there is no room, and the stream has been turned down.
    Result<bool> admit(StreamId stream);
    void dial(StreamId stream);
    void finish_dialling(StreamId stream);

    Loop& loop_;
    Link<ConnectionMessage, ConnectionMessage> link_;
    Streams& streams_;
    Side side_;
    std::uint32_t offered_ = 0;
    std::map<StreamId, Dialling> dialling_;
    std::set<Port> unanswered_;
};

}  // namespace berm::protocol
