#include "helpers/guest/peers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "boundary/kernel/listeners.hpp"
#include "helpers/guest/services.hpp"

namespace berm::guest {

using namespace protocol;

void Peers::take(const Peer& peer) {
    if (peer.names.empty()) return;
    const bool is_self = peer.names.front() == "localhost";
    const auto [entry, is_new] = known_.try_emplace(peer.names.front());
    auto& known = entry->second;
    if (is_new) known.address = is_self ? "127.0.0.1" : fmt::format("127.65.0.{}", known_.size());
    known.peer = peer;
    known.is_wanted = known.is_wanted || is_self;
    listen_for(known);
}

void Peers::listen_for(Known& known) {
    if (!known.is_wanted) return;
    const auto& name = known.peer.names.front();
    std::erase_if(known.listeners, [&](const auto& entry) { return !contains(known.peer.ports, entry.first); });
    for (const auto port : known.peer.ports) {
        if (known.listeners.contains(port)) continue;
        const auto offer = [this, destination = Endpoint{std::string(peer_mark) + name, port}](Fd connection) {
            connections_.offer(std::move(connection), destination);
        };
        auto& listeners = known.listeners.try_emplace(port, loop_).first->second;
        if (name == "localhost") {
            if (listeners.add_on_loopback(port, offer)) continue;
        } else if (auto socket = listen_sharing_port(known.address, static_cast<std::uint16_t>(port))) {
            listeners.add(std::move(*socket), offer);
            continue;
        }
        known.listeners.erase(port);
        host_.send(Clash{{std::string(peer_mark) + name, port}});
    }
}

std::optional<IpAddress> Peers::resolve(const std::string& name) {
    for (auto& [first, known] : known_) {
        if (!contains(known.peer.names, name)) continue;
        if (!std::exchange(known.is_wanted, true)) listen_for(known);
        return IpAddress::parse(known.address);
    }
    return std::nullopt;
}

bool Peers::has_on_localhost(Port port) const {
    const auto self = known_.find("localhost");
    return self != known_.end() && self->second.listeners.contains(port);
}

void OwnServers::start(const Company& company) {
    company_ = company;
    for (const auto& folder : company.folders) best_effort(make_folders(folder));
}

void OwnServers::overhear(const ToGuest& message) {
    was_stopped_ = was_stopped_ || std::holds_alternative<Stop>(message);
    if (!std::holds_alternative<Spawn>(message)) return;
    // A service that starts again must open again.
    if (std::exchange(was_stopped_, false)) reported_.is_open = false;
    expect_news();
}

void OwnServers::expect_news() {
    if (!company_.is_reached) return;
    expected_ = worked_ = silent_ = Clock::now();
    timer_ = loop_.after(Duration(1), [this] { tick(); });
}

void OwnServers::tick() {
    constexpr Duration longest_pause{200};
    const auto begun = Clock::now();
    report();
    const auto now = Clock::now();
    const auto pause = std::min<Clock::duration>((now - expected_) / 20 + Duration(5), longest_pause);
    // Where looking is slow, it still takes only a small part of the time.
    timer_->due = now + std::max(pause, std::min<Clock::duration>(20 * (now - begun), 2 * longest_pause));
}

// The official images of databases first run a server for localhost alone, while they set themselves up.
bool OwnServers::has_opened() {
    const auto is_outward = [](const IpAddress& address) {
        return contains(std::array{"0.0.0.0", "::", outward_address}, address.str());
    };
    const auto now = Clock::now();
    const bool listens = !confine::ports_served_on(is_outward).empty();
    if (!listens) silent_ = now;
    if (is_anything_working()) worked_ = now;
    if (!listens) return now - worked_ > Duration(company_.idle_milliseconds);
    // PostgreSQL listens a moment before it takes clients, and works until then.
    constexpr Duration pause_in_work{20};
    return company_.has_check || now - std::max(worked_, silent_) > pause_in_work ||
           now - silent_ > std::chrono::seconds(3);
}

void OwnServers::report() {
    if (!timer_) return;
    // In this order, so that the port which opened is among those reported.
    Listening now{.is_open = reported_.is_open || !company_.is_service || has_opened()};
    const auto can_be_dialled = [](const IpAddress& address) {
        return confine::stands_for_localhost(address) || address.str() == outward_address;
    };
    for (const auto port : confine::ports_served_on(can_be_dialled)) {
        if (!is_guests_(port) && now.ports.size() < most_peer_ports) now.ports.push_back(port);
    }
    if (now != reported_) host_.send(reported_ = now);
}

// The task can write to this folder too, so no link is followed and no pipe is waited for.
void write_service_log(const ServiceOutput& output) {
    constexpr off_t largest_log = 4 << 20;
    const Path logs = service_logs;
    const auto folder = make_folders_beneath(open_file(logs.parent(), O_PATH).value_or(Fd()), logs.name());
    if (!folder) return;
    const auto file = open_beneath(*folder, output.service + ".log", O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0644);
    const auto status = file ? status_of(*file, "") : std::nullopt;
    if (!status || !S_ISREG(status->st_mode)) return;
    if (status->st_size > largest_log) best_effort(ftruncate(file->get(), 0));
    best_effort(write_all(file->get(), output.bytes));
}

}  // namespace berm::guest
