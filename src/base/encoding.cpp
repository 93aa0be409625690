#include "base/encoding.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "base/text.hpp"

namespace berm {
namespace {

constexpr std::string_view base64_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::uint8_t base64_blank = 64;
constexpr std::uint8_t not_base64 = 65;
// A table, since a start with a network decodes all of the system's certificates.
constexpr auto base64_values = [] {
    std::array<std::uint8_t, 256> values{};
    values.fill(not_base64);
    for (std::uint8_t value = 0; const char letter : base64_letters) values.at(letter) = value++;
    for (const char blank : {' ', '\t', '\r', '\n'}) values.at(blank) = base64_blank;
    return values;
}();

}  // namespace

std::string to_base64(std::string_view bytes) {
    std::string text;
    unsigned held = 0;
    unsigned bits = 0;
    for (const char byte : bytes) {
        held = (held << 8U) | static_cast<unsigned char>(byte);
        for (bits += 8; bits >= 6; bits -= 6) text += base64_letters[(held >> (bits - 6)) & 63U];
    }
    if (bits > 0) text += base64_letters[(held << (6 - bits)) & 63U];
    return text.append((4 - (text.size() % 4)) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes(text.size() * 3 / 4, '\0');
    auto* next = bytes.data();
    unsigned held = 0;
    unsigned bits = 0;
    const auto put = [&] {
        for (; bits >= 8; bits -= 8) *next++ = static_cast<char>(held >> (bits - 8));
    };
    for (const char letter : text.substr(0, text.find_last_not_of("= \r\n") + 1)) {
        const auto value = base64_values.at(static_cast<std::uint8_t>(letter));
        if (value == base64_blank) continue;
        if (value == not_base64) return std::nullopt;
        held = (held << 6U) | value;
        bits += 6;
        if (bits == 24) put();
    }
    put();
    bytes.resize(next - bytes.data());
    return bytes;
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return hex;
}

std::string random_hex(std::size_t bytes) {
    std::string random(bytes, '\0');
    if (getentropy(random.data(), bytes) != 0) std::abort();  // it fails only on kernels that berm cannot run on
    return to_hex(random);
}

std::string percent_encoded(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        const auto value = static_cast<unsigned char>(byte);
        text += std::isalnum(value) != 0 || contains(std::string_view("-._~"), byte) ? std::string(1, byte)
                                                                                     : fmt::format("%{:02X}", value);
    }
    return text;
}

std::string percent_decoded(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        unsigned char value = 0;
        const bool escaped = text.size() >= 3 && text[0] == '%' &&
                             std::from_chars(&text[1], text.begin() + 3, value, 16).ptr == text.begin() + 3;
        bytes += escaped ? static_cast<char>(value) : text[0];
        text.remove_prefix(escaped ? 3 : 1);
    }
    return bytes;
}

}  // namespace berm
