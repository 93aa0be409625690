#include "helpers/docker/builds/build_network.hpp"

#include <poll.h>
#include <unistd.h>

#include <thread>

#include "base/encoding.hpp"
#include "helpers/gateway/relay.hpp"
#include "protocol/connection_socket.hpp"

namespace berm::docker {
namespace {

constexpr std::size_t most_gateway_ports = 8;
constexpr std::size_t longest_destination = 300;

Result<> join_to_gateway(gateway::Channel& streams, OutputFrames& frames, const std::string& start) {
    const auto [destination, early] = cut(start, '\n');
    const auto [host, port] = cut(destination, ':');
    auto ends = TRY(make_socket_pair());
    TRY(set_nonblocking(ends.first));
    TRY(set_nonblocking(ends.second));
    wait_for(STDOUT_FILENO, POLLOUT, 10'000);
    TRY(protocol::pass_connection(TRY(duplicate(STDOUT_FILENO)), ends.second,
                                  {TRY(normal_host(host)), TRY(parse_port(port))}));
    ends.second.close();
    auto outside = channel_of(std::move(ends.first));
    TRY(outside.write(early));
    return gateway::relay(outside, streams, [&](std::string_view bytes) { return frames.feed(bytes); });
}

// Keeps one relay waiting in the holder, until the holder has gone.
Result<> pass_connections(const Engine& engine, const std::string& holder) {
    while (true) {
        auto streams = TRY(start_relay(engine, holder, {protocol::container_role, "gateway"}));
        OutputFrames frames;
        std::string start;
        while (!contains(start, '\n')) {
            const auto bytes = TRY(streams.read(gateway::never));
            if (bytes.empty() || start.size() > longest_destination) return {};
            start += frames.feed(bytes);
        }
        std::thread([relay = std::move(streams), frames, start]() mutable {
            best_effort(join_to_gateway(relay, frames, start));
        }).detach();
    }
}

}  // namespace

BuildNetwork::BuildNetwork(const Engine& engine, TaskNetworks& networks, std::string holder)
    : networks_(networks), holder_(std::move(holder)) {
    std::thread([&engine, id = holder_] { best_effort(pass_connections(engine, id)); }).detach();
}

Result<std::unique_ptr<BuildNetwork>> BuildNetwork::open(TaskEngine& engine, TaskNetworks& networks) {
    std::vector ports{http_port, https_port};
    for (const auto& rule : engine.rules().rules) {
        for (const auto port : rule.pattern.ports) {
            if (!contains(ports, port) && ports.size() < most_gateway_ports) ports.push_back(port);
        }
    }
    // Many programs look up no IPv4 name unless they have an address beyond the loopback.
    auto holder = TRY(networks.hold({.hostname = "build", .endpoints = {{default_network}}}, ports));
    return std::make_unique<BuildNetwork>(engine, networks, std::move(holder));
}

}  // namespace berm::docker
