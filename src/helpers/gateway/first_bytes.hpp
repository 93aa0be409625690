#pragma once

// Tells which protocol a client speaks from its first bytes.

#include <cstdint>

#include "base/result.hpp"

namespace berm::gateway {

constexpr std::string_view tls_signature = "\x16\x03";

struct Opening {
    enum class Speaks : std::uint8_t { not_known_yet, tls, http, ssh, other } speaks{};
    std::string server_name;  // of a TLS hello; empty if it has none
};

// A TLS hello that is malformed or ambiguous is an error.
Result<Opening> read_opening(std::string_view bytes);

}  // namespace berm::gateway
