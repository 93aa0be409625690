#pragma once

#include <array>
#include <map>

#include "base/path.hpp"
#include "base/text.hpp"
#include "protocol/frames.hpp"

namespace berm::fuzz {

struct Target {
    std::string_view name;
    // Throws where a property does not hold. False if the parser turned the input away.
    bool (*check)(std::string_view input);
    Strings seeds;  // the parser takes each of them
};

using Targets = std::vector<Target>;

Targets protocol_targets();
Targets gateway_targets();
Targets export_targets();
Targets rule_targets();
Targets document_targets();
Targets docker_targets();
Targets review_targets();
Targets terminal_targets();
Targets store_targets();
Targets settings_targets();
Targets result_targets();
Targets all_targets();

// The files of failures/, each as TARGET/NAME: inputs that once broke a target.
std::map<Path, std::string_view> past_failures();

void require(bool holds, const char* property);

// An input with several parts has this between them.
constexpr char part_separator = '\x1f';
std::string of_parts(const Strings& parts);

// The last part is all the rest.
template <std::size_t Count>
std::array<std::string, Count> parts_of(std::string_view input) {
    std::array<std::string, Count> parts;
    for (std::size_t at = 0; at + 1 < Count; ++at) std::tie(parts.at(at), input) = cut(input, part_separator);
    parts.back() = input;
    return parts;
}

// The bytes as a network might deliver them. The cuts depend on the bytes alone, so that a failure repeats.
std::vector<std::string_view> pieces_of(std::string_view bytes);

bool has_text(std::string_view whole, std::string_view part);
bool is_inert_but_for_line_ends(std::string_view text);
template <class Messages>
std::string frames_of(const std::vector<Messages>& messages) {
    std::string frames;
    for (const auto& message : messages) protocol::encode(message, frames);
    return frames;
}

enum class Wrapper : std::uint8_t { zlib, gzip };
std::string compressed(std::string_view bytes, Wrapper wrapper);

}  // namespace berm::fuzz
