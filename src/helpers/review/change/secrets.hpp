#pragma once

// Finds and masks the keys, tokens and passwords in a text.

#include "helpers/review/change/patterns.hpp"

namespace berm::review::change {

struct Secret {
    const Rule* rule = nullptr;
    std::string_view value;  // within the text
    std::uint32_t line = 0;
};

// Leaves out examples and placeholders.
std::vector<Secret> secrets_in(const Path& path, std::string_view text);
// The text with stars in place of its secrets, and of the user and password of any URL.
std::string masked(std::string_view text);

}  // namespace berm::review::change
