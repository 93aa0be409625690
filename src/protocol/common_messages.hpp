#pragma once

// The messages that several hops use. Each hop lists its own closed set in a header of its own.

#include <array>
#include <variant>

#include "base/hosts.hpp"
#include "base/path.hpp"

namespace berm::protocol {

constexpr std::uint32_t version = 1;

struct Hello {  // the first message of the side that was started
    std::uint32_t speaks = version;
};
struct Ready {
    std::uint32_t landlock_abi = 0;  // 0 where the kernel has none
    bool traces = false;             // the guest has no seccomp notification, so it sees each exec by ptrace
};
struct Failed {
    std::string reason;
};
struct Stop {  // ends the task, by this signal first
    std::uint8_t signal = 0;
};
struct Content {
    std::string bytes;
};
enum class Outcome : std::uint8_t { complete, missing, unreadable };
struct Done {
    Outcome outcome{};
};
struct Notice {
    std::string text;
};

// One command and its streams. The task's own command is the first.
enum class SessionId : std::uint32_t { main = 0 };
enum class StreamId : std::uint32_t {};
enum class Lane : std::uint8_t { input, output, errors, terminal };
inline constexpr std::array output_lanes{Lane::output, Lane::errors, Lane::terminal};

constexpr StreamId stream_of(SessionId session, Lane lane) {
    return StreamId{(static_cast<std::uint32_t>(session) * 4) + static_cast<std::uint32_t>(lane)};
}
constexpr SessionId session_of(StreamId stream) {
    return SessionId{static_cast<std::uint32_t>(stream) / 4};
}
constexpr Lane lane_of(StreamId stream) {
    return static_cast<Lane>(static_cast<std::uint32_t>(stream) % 4);
}

// Streams from here up each carry a whole export of a running machine's layer.
constexpr StreamId first_live_export{1U << 30U};
// Streams from here up each carry a connection.
constexpr StreamId first_connection{1U << 31U};
constexpr std::size_t most_connections = 1024;

// A sender may be this far ahead of its reader.
constexpr std::uint32_t stream_window = 256 * 1024;
// A sender may go this much further once, when a command has ended and its pipes are emptied.
constexpr std::uint32_t final_flush = 1024 * 1024;
constexpr std::uint32_t most_unacknowledged = stream_window + final_flush + 65536;

// Streams, in either direction.
struct Data {
    StreamId stream{};
    std::string bytes;
};
struct Credit {  // the reader has taken this many bytes
    StreamId stream{};
    std::uint32_t bytes = 0;
};
struct End {  // the writer has no more
    StreamId stream{};
    bool broken = false;  // a connection was reset, so what came may not be all
};
struct Reset {  // the reader is gone
    StreamId stream{};
};

using StreamMessage = std::variant<Data, Credit, End, Reset>;

// The network. The guest asks, and the host decides.
struct Connect {  // the host sends this only for a published port
    StreamId stream{};
    Endpoint destination;
};

using ConnectionMessage = std::variant<Connect, Data, Credit, End, Reset>;

// For std::visit.
template <class... Handlers>
struct Cases : Handlers... {
    using Handlers::operator()...;
};
template <class... Handlers>
Cases(Handlers...) -> Cases<Handlers...>;

// Moves a message into a smaller set, if it belongs to that set.
template <class Narrow, class Wide>
std::optional<Narrow> narrowed(Wide& message) {
    return std::visit(
        []<class Body>(Body& body) -> std::optional<Narrow> {
            if constexpr (std::is_constructible_v<Narrow, std::in_place_type_t<Body>>) return Narrow(std::move(body));
            return std::nullopt;
        },
        message);
}

// The stream that a message is about, or the first stream if it is about none.
template <class Messages>
StreamId stream_in(const Messages& message) {
    return std::visit(
        [](const auto& body) {
            if constexpr (requires { body.stream; }) return body.stream;
            return StreamId{};
        },
        message);
}

}  // namespace berm::protocol
