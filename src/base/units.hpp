#pragma once

// Sizes, durations, shares of a core and times of day, and how they are written.

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>

#include "base/result.hpp"

namespace berm {

struct Bytes {
    std::uint64_t count = 0;

    [[nodiscard]] std::string str() const;
    auto operator<=>(const Bytes&) const = default;
};

constexpr Bytes mebibytes(std::uint64_t count) {
    return {count << 20U};
}
constexpr Bytes gibibytes(std::uint64_t count) {
    return {count << 30U};
}

enum class Port : std::uint16_t {};
// Thousandths of a core.
enum class Millicores : std::uint32_t {};

// Each error says what a good value looks like.
Result<Bytes> parse_size(std::string_view text);
Result<std::chrono::milliseconds> parse_duration(std::string_view text);
Result<Port> parse_port(std::string_view text);
Result<Millicores> parse_cores(std::string_view text);
Result<std::uint32_t> parse_count(std::string_view text);

std::string describe(std::chrono::milliseconds duration);

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

Timestamp time_now();
// As in 2025-01-31T09:30:00.250Z.
std::string rfc3339(Timestamp time);

}  // namespace berm

BERM_FORMAT_AS_TEXT(berm::Bytes);
