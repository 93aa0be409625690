#pragma once

// Bytes as base64, as hex, and with the percent escapes of a URL.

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

}  // namespace berm
