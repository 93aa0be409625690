#pragma once

// What a running task is doing, as its supervisor tells `ls`, `watch` and `show`.

#include <vector>

#include "base/units.hpp"

namespace berm::protocol {

struct ServedPort {
    Port inner{};
    Port outer{};  // where it is published, or else a port of the host that is free for it
    bool is_published = false;

    // What `berm publish` takes.
    [[nodiscard]] std::string word() const {
        return fmt::format(fmt::runtime(inner == outer ? "{}" : "{}:{}"), static_cast<unsigned>(outer),
                           static_cast<unsigned>(inner));
    }
};

struct Activity {
    bool is_idle = false;
    std::vector<ServedPort> ports;
    std::vector<Port> missed_host_ports;  // the task tried them on its own localhost, and the server is on the host's
};

}  // namespace berm::protocol
