#pragma once

// Reads the files that a paste names, on the machine that has the terminal.

#include "commands/copy/withheld.hpp"
#include "commands/keyboard/pasted_paths.hpp"
#include "protocol/terminal_messages.hpp"

namespace berm::cli {

struct PastedFile {
    PastedPath pasted;
    Path real;
    std::string content;  // read once, so that what goes in is what was judged
    std::string inside;   // its path in the task, once it has one
};

// The first reading in which every path is a regular file. A link is not one.
std::vector<PastedPath> regular_files_in(const std::string& text);
// An error says why they may not go in.
Result<std::vector<PastedFile>> read_pasted(const std::vector<PastedPath>& paths, const Withheld& withheld);

// Those that are not inside yet, and are no pictures.
Strings needing_a_yes(const std::vector<PastedFile>& files);
protocol::Question question_on_paste(const Strings& doubtful);
std::string with_paths_inside(const std::string& text, const std::vector<PastedFile>& files);

}  // namespace berm::cli
