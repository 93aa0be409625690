#pragma once

// The question whether to publish a task's server.

#include "protocol/terminal_messages.hpp"

namespace berm::protocol {

inline Question offer_of(const std::string& id, PublishedPort port) {
    return {.id = id,
            .subject = fmt::format("a server on port {}", static_cast<unsigned>(port.inner)),
            .once = fmt::format("at http://localhost:{}", static_cast<unsigned>(port.outer)),
            .scope = ServedPort{port.inner, port.outer}.word(),
            .is_offer = true};
}

}  // namespace berm::protocol
