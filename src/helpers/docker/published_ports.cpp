#include "helpers/docker/published_ports.hpp"

#include "helpers/docker/routes.hpp"

namespace berm::docker {

// Below the ports that the kernel hands out.
constexpr std::uint16_t first_free_port = 20'000;
constexpr std::uint16_t free_ports = 10'000;

bool PublishedPorts::open_one(Port port, Lock& lock) {
    if (!ports_.try_emplace(port).second) return false;
    report(protocol::ContainerPort{port, true});
    answered_.wait_for(lock, std::chrono::seconds(30), [&] { return ports_[port].has_value(); });
    if (ports_[port].value_or(false)) return true;
    ports_.erase(port);
    return false;
}

Result<> PublishedPorts::open(std::vector<PortMapping>& mappings, Lock& lock) {
    constexpr int most_tries = 100;
    for (auto& mapping : mappings) {
        const bool takes_any = mapping.asked == Port{};
        for (int tries = takes_any ? most_tries : 1; tries > 0 && mapping.open == Port{}; --tries) {
            const auto port = takes_any ? static_cast<Port>(first_free_port + (tried_++ % free_ports)) : mapping.asked;
            if (open_one(port, lock)) mapping.open = port;
        }
        if (mapping.open != Port{}) continue;
        close(mappings);
        return reject(status::failed, "Bind for 127.0.0.1:{} failed: port is already allocated",
                      static_cast<unsigned>(mapping.asked));
    }
    return {};
}

void PublishedPorts::close(std::vector<PortMapping>& mappings) {
    for (auto& mapping : mappings) {
        if (ports_.erase(mapping.open) != 0) report(protocol::ContainerPort{mapping.open, false});
        mapping.open = Port{};
    }
}

void PublishedPorts::take_answer(const protocol::ContainerPort& answer) {
    if (const auto found = ports_.find(answer.port); found != ports_.end() && !found->second)
        found->second = answer.is_open;
    answered_.notify_all();
}

}  // namespace berm::docker
