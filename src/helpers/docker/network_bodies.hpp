#pragma once

// Reads what a task asks of a network. None of it reaches the engine, since berm makes the networks itself.

#include "base/json.hpp"
#include "base/result.hpp"

namespace berm::docker {

// The network of a container that names none. As in Docker, containers there have addresses and no names.
constexpr const char* default_network = "bridge";

std::optional<std::uint32_t> parse_ipv4(std::string_view text);
std::string ipv4_text(std::uint32_t address);

struct Subnet {
    std::uint32_t first = 0;
    std::uint8_t prefix = 0;  // 0 for any subnet

    [[nodiscard]] std::uint32_t last() const { return first | (~0U >> prefix); }
    [[nodiscard]] bool overlaps(const Subnet& other) const { return first <= other.last() && other.first <= last(); }
};

struct NetworkWish {
    std::string name;
    Subnet subnet;
    boost::json::object labels;
    bool is_internal = false;
};
Result<NetworkWish> screen_network(const Json& body);

// A container's place on one network.
struct EndpointWish {
    std::string network;
    Strings aliases;
    Strings links;              // CONTAINER:NAME, for names that only this container knows
    std::uint32_t address = 0;  // 0 for any
};
Result<EndpointWish> screen_endpoint(std::string network, const Json& settings);

// All that one container asks of the network.
struct Attachment {
    std::string mode;    // as the task gave it
    std::string joined;  // the id of a container whose network this one shares
    std::string hostname;
    std::string hosts_lines;
    std::vector<EndpointWish> endpoints;
};

}  // namespace berm::docker
