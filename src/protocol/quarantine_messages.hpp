#pragma once

// The hop between berm and berm-quarantine, which checks a pack from a task before the user's git reads it.

#include "protocol/link.hpp"

namespace berm::protocol {

// What one import may take. The docs state these limits.
struct ImportLimits {
    std::uint64_t entries = 2'000'000;
    Bytes one_file = gibibytes(2);
    Bytes all_files = gibibytes(16);
    std::uint64_t objects = 1'000'000;
    Bytes one_object = gibibytes(1);
    Bytes inflated_objects = gibibytes(4);
    std::size_t deepest_folder = 128;
    Duration silence = std::chrono::minutes(2);
};

struct OpenQuarantine {
    Path git;
    std::vector<Path> git_needs;  // folders beyond the system's
    Path folder;                  // the one place to write: a bare repository, with the pack among its objects
    std::vector<Path> borrowed;   // the object folders of what the task was given, or has been admitted
};
struct CheckPack {
    Path pack;
    std::string start;
    Strings tips;
    Strings known;
    ImportLimits limits;
    bool tips_are_tags = false;
    bool is_partial_clone = false;
    bool lists_paths = false;
    // The borrowed folders hold more than the sender was given, and the pack may be thin.
    bool borrows_all = false;
};
struct PackChecked {
    Strings trees;  // of each tip, and then of the start
    Strings paths;  // that the new commits write, where those were asked for
};

using ToQuarantine = std::variant<OpenQuarantine, CheckPack>;
using FromQuarantine = std::variant<Hello, Failed, Ready, PackChecked>;
template <>
inline constexpr std::size_t largest_frame_of<FromQuarantine> = 64 * largest_frame;
using QuarantineLink = Link<ToQuarantine, FromQuarantine>;

}  // namespace berm::protocol
