#pragma once

// Bytes that go as many small messages, since one large message would pass for silence on a slow link.

#include "protocol/link.hpp"

namespace berm::remote {

constexpr std::uint64_t most_in_pieces = std::uint64_t{64} << 20U;

template <class Send>
Result<> send_pieces(std::string_view bytes, const Send& send) {
    constexpr std::size_t piece = 65536;
    for (std::size_t at = 0; at < bytes.size(); at += piece)
        TRY(send(protocol::Content{std::string(bytes.substr(at, piece))}));
    return {};
}

template <class Receive>
Result<std::string> receive_pieces(std::uint64_t size, const Receive& receive) {
    if (size > most_in_pieces) return fail("a file is over the limit of 64M");
    std::string bytes;
    while (bytes.size() < size) {
        const auto message = TRY(receive());
        const auto* content = std::get_if<protocol::Content>(&message);
        if (content == nullptr) return protocol::unexpected(message);
        bytes += content->bytes;
    }
    if (bytes.size() != size) return fail("a file is longer than was announced");
    return bytes;
}

}  // namespace berm::remote
