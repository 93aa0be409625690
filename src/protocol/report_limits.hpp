#pragma once

// How much the test reports of one clean room may hold. docs/reference/runners.md states these limits.

#include <chrono>
#include <cstddef>

namespace berm::report_limits {

constexpr std::size_t bytes = std::size_t{128} << 20U;
constexpr std::size_t files = 20'000;
constexpr std::size_t screen_bytes = std::size_t{32} << 20U;
constexpr std::size_t tests = 500'000;
constexpr std::size_t name_bytes = 500;
constexpr std::size_t all_name_bytes = std::size_t{64} << 20U;
constexpr std::size_t nesting = 100;
constexpr std::chrono::seconds reading_time{60};

}  // namespace berm::report_limits
