#pragma once

// Reads the paths in a paste, in the forms in which terminals and file managers give them, and knows a picture.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::cli {

struct PastedPath {
    std::string path;  // absolute, or from "~/"
    std::size_t begin = 0;
    std::size_t end = 0;  // of its spelling in the paste
};

// Whether a paste that starts like this can still turn out to be paths.
bool may_begin_paths(std::string_view text);

// The ways to read the whole text as paths: as a shell's words, which may be file:// URLs, and as one bare path on each
// line. A text that has anything else gives none.
std::vector<std::vector<PastedPath>> readings_of(std::string_view text);

// A name that needs no quoting, with the same ending.
std::string plain_name_for(std::string_view name);

// Judges by a file's first bytes. SVG is text, so it does not count.
bool is_picture(std::string_view start);

}  // namespace berm::cli
