#pragma once

#include <array>

#include "base/path.hpp"

// The forms in which git reads and writes paths.
namespace berm {

// Input for -z options.
std::string nul_terminated(const std::vector<Path>& paths);
// In double quotes, as git's configuration and path lists take them.
std::string git_quoted(std::string_view text);
// What follows so many words in a line of git's output.
std::string_view after_fields(std::string_view line, int count);

// Whether git's errors say that the disk is full.
inline bool tells_of_full_disk(std::string_view errors) {
    return std::ranges::any_of(std::array{"No space left on device", "Disk quota exceeded", "Out of diskspace"},
                               [&](const char* words) { return errors.find(words) != std::string_view::npos; });
}

inline bool is_object_id(std::string_view text) {
    return (text.size() == 40 || text.size() == 64) &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace berm
