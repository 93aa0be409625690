#include "task/supervisor/local_ports.hpp"

#include "boundary/kernel/listeners.hpp"
#include "protocol/port_offer.hpp"

namespace berm {
namespace {

// A task must not be able to keep the user's terminal busy. `ls` still lists the rest.
constexpr std::size_t most_offers = 8;
// Databases and debuggers, which nobody opens in a browser.
constexpr std::array unoffered_ports{Port{1433}, Port{3306}, Port{5432}, Port{5433},  Port{5672},
                                     Port{6379}, Port{9222}, Port{9229}, Port{11211}, Port{27017}};

}  // namespace

void LocalPorts::take(const protocol::PortsInside& report) {
    const auto before = std::exchange(inside_, report);
    for (auto* ports : {&inside_.served, &inside_.refused})
        ports->resize(std::min(ports->size(), protocol::most_reported_ports));
    const auto on_host = confine::ports_served_on_localhost();
    std::erase_if(missed_, [&](Port port) { return !contains(inside_.refused, port); });
    for (const auto port : inside_.refused) {
        const bool is_own = std::ranges::any_of(published_, [&](const auto& one) { return one.second == port; });
        if (on_host.contains(port) && !is_own && !contains(missed_, port)) missed_.push_back(port);
    }

    if (std::erase_if(offers_, [&](const auto& one) { return !contains(inside_.served, one.second.inner); }) != 0)
        on_change_();
    for (const auto port : inside_.served) {
        if (offers_made_ < most_offers && !contains(before.served, port) && !published_.contains(port) &&
            !answered_.contains(port) && !contains(unoffered_ports, port))
            offer({place_for(port, on_host), port});
    }
}

Port LocalPorts::place_for(Port inner, const std::set<Port>& taken) const {
    constexpr unsigned first_unprivileged = 1024;
    constexpr unsigned last_port = 65535;
    auto number = static_cast<unsigned>(inner);
    if (number < first_unprivileged) number += 8000;
    const auto is_free = [&](Port port) {
        return (is_laptops_ || !taken.contains(port)) && (port == inner || !contains(inside_.served, port));
    };
    while (number < last_port && !is_free(static_cast<Port>(number))) ++number;
    return static_cast<Port>(number);
}

void LocalPorts::offer(PublishedPort port) {
    offers_[fmt::format("p{}", ++offers_made_)] = port;
    on_change_();
}

void LocalPorts::note_published(PublishedPort port) {
    published_[port.inner] = port.outer;
    if (std::erase_if(offers_, [&](const auto& one) { return one.second.inner == port.inner; }) != 0) on_change_();
}

std::optional<PublishedPort> LocalPorts::close_offer(const std::string& id) {
    const auto closed = offers_.extract(id);
    if (!closed) return std::nullopt;
    answered_.insert(closed.mapped().inner);
    on_change_();
    return closed.mapped();
}

bool LocalPorts::offer_elsewhere(PublishedPort failed) {
    const auto place = place_for(failed.inner, confine::ports_served_on_localhost());
    if (place != failed.outer) offer({place, failed.inner});
    return place != failed.outer;
}

std::vector<protocol::Question> LocalPorts::offers() const {
    std::vector<protocol::Question> questions;
    questions.reserve(offers_.size());
    for (const auto& [id, port] : offers_) {
        questions.push_back(protocol::offer_of(id, port));
    }
    return questions;
}

std::vector<protocol::ServedPort> LocalPorts::served() const {
    std::vector<protocol::ServedPort> ports;
    ports.reserve(published_.size() + inside_.served.size());
    for (const auto& [inner, outer] : published_) ports.push_back({inner, outer, true});
    const auto on_host = inside_.served.empty() ? std::set<Port>{} : confine::ports_served_on_localhost();
    for (const auto port : inside_.served) {
        if (!published_.contains(port)) ports.push_back({port, place_for(port, on_host)});
    }
    return ports;
}

}  // namespace berm
