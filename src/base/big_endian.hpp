#pragma once

// Big-endian numbers, as git's files and tar headers hold them.

#include <cstdint>
#include <string>
#include <string_view>

namespace berm {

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
