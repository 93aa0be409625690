#pragma once

// Bytes as base64, as hex, and with the percent escapes of a URL.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berm {

std::string to_base64(std::string_view bytes);
// Ignores white space.
std::optional<std::string> from_base64(std::string_view text);

std::string to_hex(std::string_view bytes);
std::string random_hex(std::size_t bytes);

std::string percent_encoded(std::string_view bytes);
std::string percent_decoded(std::string_view text);

// Big-endian numbers, as git's files and tar headers hold them.
inline std::uint32_t from_big_endian(std::string_view bytes) {
    std::uint32_t number = 0;
    for (const char byte : bytes) number = number << 8U | static_cast<std::uint8_t>(byte);
    return number;
}

inline std::string four_bytes_of(std::size_t number) {
    return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U), static_cast<char>(number >> 8U),
            static_cast<char>(number)};
}

}  // namespace berm
