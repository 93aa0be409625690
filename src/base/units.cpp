#include "base/units.hpp"

#include <array>
#include <bit>
#include <cstdlib>

#include "base/text.hpp"

namespace berm {
namespace {

constexpr std::string_view digits = "0123456789.";

// Takes a decimal number off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
    const std::string number(text.substr(0, text.find_first_not_of(digits)));
    char* end = nullptr;
    const double value = std::strtod(number.c_str(), &end);
    if (number.empty() || *end != '\0') return std::nullopt;
    text.remove_prefix(number.size());
    return value;
}

std::optional<double> milliseconds_in(std::string_view unit) {
    constexpr std::array<std::pair<std::string_view, double>, 5> units{
        {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};
    for (const auto& [name, length] : units) {
        if (name == unit) return length;
    }
    return std::nullopt;
}

// std::round, like from_chars for a double, would make every start load the maths library.
std::int64_t rounded(double positive) {
    return (static_cast<std::int64_t>(positive * 2) + 1) / 2;
}

double bytes_in_unit(std::size_t power) {
    return static_cast<double>(std::uint64_t{1} << (10 * power));
}

}  // namespace

std::string Bytes::str() const {
    constexpr std::string_view letters = "BKMGTPE";
    const auto power = static_cast<std::size_t>(std::bit_width(count / 2)) / 10;
    const auto tenths = rounded(static_cast<double>(count) / bytes_in_unit(power) * 10);
    return fmt::format("{:g}{}", static_cast<double>(tenths) / 10, letters[power]);
}

Result<Bytes> parse_size(std::string_view text) {
    const auto bad = fail("'{}' is not a size. Give a number above zero and a unit, such as 512M or 4G", text);
    const auto number = take_number(text);
    const auto unit = lower_case(trim(text));
    if (!number || unit.empty()) return bad;
    const auto power = std::string_view("bkmgt").find(unit[0]);
    const auto tail = unit.substr(1);
    if (power == std::string_view::npos || !(tail.empty() || (power > 0 && (tail == "b" || tail == "ib")))) return bad;
    const double count = *number * bytes_in_unit(power);
    if (count < 1) return bad;
    if (count > 0x1p60) return fail("that is too large a size. Give at most 1048576T");
    return Bytes{static_cast<std::uint64_t>(count)};
}

Result<std::chrono::milliseconds> parse_duration(std::string_view text) {
    const auto bad =
        fail("'{}' is not a duration. Give a number above zero and a unit, such as 90s, 10m or 1h30m", text);
    constexpr double ten_years = 3650 * 86400e3;
    double total = 0;
    while (!text.empty()) {
        const auto number = take_number(text);
        const auto unit = text.substr(0, text.find_first_of(digits));
        const auto length = milliseconds_in(lower_case(trim(unit)));
        if (!number || !length) return bad;
        total += *number * *length;
        text.remove_prefix(unit.size());
    }
    if (total < 1) return bad;
    if (total > ten_years) return fail("that is too long a duration. Give at most 3650d");
    return std::chrono::milliseconds(rounded(total));
}

Result<Port> parse_port(std::string_view text) {
    const auto number = parse_unsigned(text).value_or(0);
    if (number == 0 || number > 65535) return fail("'{}' is not a port. Give a number from 1 to 65535", text);
    return static_cast<Port>(number);
}

Result<Millicores> parse_cores(std::string_view text) {
    auto rest = text;
    const double cores = take_number(rest).value_or(0);
    if (!rest.empty() || cores < 0.01 || cores > 65536) {
        return fail("'{}' is not a number of cores. Give one from 0.01 to 65536, such as 2 or 0.5", text);
    }
    return static_cast<Millicores>(rounded(cores * 1000));
}

Result<std::uint32_t> parse_count(std::string_view text) {
    constexpr std::uint64_t most = 4'000'000;
    const auto number = parse_unsigned(text).value_or(0);
    if (number == 0 || number > most) return fail("'{}' is not a count. Give a whole number from 1 to {}", text, most);
    return static_cast<std::uint32_t>(number);
}

std::string describe(std::chrono::milliseconds duration) {
    const auto seconds = duration.count() / 1000;
    if (seconds < 1) return fmt::format("{}ms", duration.count());
    const auto tenths = duration.count() / 100;
    if (seconds < 60) return fmt::format("{:g}s", static_cast<double>(tenths) / 10);
    const auto two_units = [](long large, char large_unit, long small, char small_unit) {
        return fmt::format("{}{}", large, large_unit) + (small == 0 ? "" : fmt::format("{}{}", small, small_unit));
    };
    if (seconds < 3600) return two_units(seconds / 60, 'm', seconds % 60, 's');
    if (seconds < 86400) return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
    return two_units(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

Timestamp time_now() {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

std::string rfc3339(Timestamp time) {
    const auto day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date(day);
    const std::chrono::hh_mm_ss clock(time - day);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                       clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

}  // namespace berm
