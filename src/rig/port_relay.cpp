#include "rig/port_relay.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "remote/port_sockets.hpp"

namespace berm::rig {

using namespace protocol;

void PortRelay::show(const Path& task_folder) {
    if (folders_.insert(task_folder).second) look();
}

std::size_t PortRelay::look() {
    next_look_ = loop_.after(Duration(250), [this] { look(); });
    PortsPublished published;
    std::vector<Path> found(folders_.begin(), folders_.end());
    for (const auto& folder : folders_) {
        published.tasks.push_back(folder.name());
        for (const auto port : remote::ports_in(folder)) {
            published.ports.push_back({folder.name(), port});
            found.push_back(remote::port_socket(folder, port));
        }
    }
    if (std::exchange(told_, found) != found) laptop_.send(published);
    return published.ports.size();
}

Result<Fd> PortRelay::connect(const Endpoint& wanted) const {
    for (const auto& folder : folders_) {
        if (!wanted.host.empty() && wanted.host != folder.name()) continue;
        for (const auto port : remote::ports_in(folder)) {
            if (port.outer != wanted.port) continue;
            auto socket = connect_in(TRY(open_file(folder, O_PATH)), remote::port_socket(folder, port).name());
            if (socket) return socket;
        }
    }
    return fail("no task has published that port");
}

Result<bool> PortRelay::handle(ToRig& message) {
    const auto* request = std::get_if<Connect>(&message);
    if (request == nullptr) return connections_.handle(message);
    if (auto socket = connect(request->destination)) {
        TRY(connections_.join(request->stream, std::move(*socket)));
    } else {
        connections_.turn_down(request->stream);
    }
    return true;
}

void PortRelay::finish() {
    if (!folders_.empty() && look() == 0)
        loop_.turn_while([this] { return streams_.is_sending_to_connections(); }, last_words_patience);
    next_look_.reset();
}

}  // namespace berm::rig
