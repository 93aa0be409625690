#include "task/host_ports.hpp"

#include <poll.h>

namespace berm {

using namespace protocol;

namespace {

constexpr std::size_t most_subjects_logged = 200;

std::optional<StreamId> connection_of(const Message& message) {
    const auto stream = std::visit(
        [](const auto& body) {
            if constexpr (requires { body.stream; }) return body.stream;
            return StreamId{};
        },
        message);
    return stream >= first_connection ? std::optional(stream) : std::nullopt;
}

}  // namespace

Result<bool> HostPorts::handle(Message& message) {
    const auto stream = connection_of(message);
    if (!stream) return false;
    if (const auto* request = std::get_if<Connect>(&message)) {
        TRY(connect(*request));
    } else if (const auto waiting = dialling_.find(*stream); waiting != dialling_.end()) {
        const auto* data = std::get_if<Data>(&message);
        waiting->second.early_bytes += data != nullptr ? data->bytes.size() + 1 : 1;
        if (waiting->second.early_bytes > most_unacknowledged) return fail("the guest ran past a stream's window");
        waiting->second.early.push_back(std::move(message));
    } else {
        TRY(streams_.handle(message));
    }
    return true;
}

Result<> HostPorts::connect(const Connect& request) {
    if (dialling_.contains(request.stream) || streams_.is_open(request.stream))
        return fail("the guest opened a stream twice");
    const bool allowed = request.host == "localhost" && contains(open_, request.port);
    log_once(fmt::format("{}:{}", request.host.substr(0, 253), static_cast<unsigned>(request.port)),
             allowed ? Decision::allow : Decision::deny);
    if (!allowed || dialling_.size() + streams_.connection_count() >= most_connections) {
        turn_down(request.stream);
        return {};
    }
    dialling_[request.stream].port = request.port;
    dial(request.stream);
    return {};
}

void HostPorts::dial(StreamId stream) {
    auto& attempt = dialling_.at(stream);
    attempt.socket = dial_loopback(attempt.family, static_cast<std::uint16_t>(attempt.port)).value_or(Fd());
    const auto finish = [this, stream] { finish_dialling(stream); };
    attempt.watch = attempt.socket ? loop_.watch(attempt.socket.get(), POLLOUT, finish) : loop_.after({}, finish);
}

void HostPorts::finish_dialling(StreamId stream) {
    auto& attempt = dialling_.at(stream);
    const bool connected = attempt.socket && is_connected(attempt.socket);
    // A server that was told "localhost" may listen on ::1 alone.
    if (!connected && std::exchange(attempt.family, Family::ipv6) == Family::ipv4) return dial(stream);

    auto done = std::move(dialling_.extract(stream).mapped());
    if (!connected) unanswered_.insert(done.port);
    if (!connected || !streams_.connect(stream, std::move(done.socket))) return turn_down(stream);
    for (const auto& message : done.early) {
        if (auto handled = streams_.handle(message); !handled) guest_.close(handled.error());
    }
}

void HostPorts::turn_down(StreamId stream) {
    guest_.send(End{stream, true});
}

void HostPorts::log_once(const std::string& subject, Decision decision) {
    if (logged_.size() < most_subjects_logged && logged_.insert(subject).second)
        folder_.log(EventKind::network, subject, decision);
}

Strings HostPorts::notices() const {
    Strings notices;
    for (const auto port : unanswered_) {
        notices.push_back(fmt::format("the task tried port {} of the host, and nothing was listening there",
                                      static_cast<unsigned>(port)));
    }
    return notices;
}

}  // namespace berm
