#pragma once

// Lists what a scan has to read in a folder: files, links, and the configuration and hooks of git directories.

#include "base/files.hpp"
#include "review/finding.hpp"

namespace berm::review::scan {

struct GitFile {
    enum class Role : std::uint8_t { configuration, hook };
    Path path;
    Role role{};
};

// Paths are relative to the top.
struct Listing {
    std::vector<Path> files;  // plain files, sorted
    std::vector<Path> links;
    std::vector<GitFile> git_files;  // of every git directory, a bare one among the files too
    Findings findings;               // on what was left out

    [[nodiscard]] bool has_file(const Path& path) const { return std::ranges::binary_search(files, path); }
};

// git's list of what it ignores, or nothing where git cannot say, so that more is scanned and never less.
using ListIgnored = std::function<std::string()>;

// Everything beneath `top`, but for the folders that its git ignores and does not track.
Result<Listing> list_tree(const Fd& top, const ListIgnored& list_ignored);

}  // namespace berm::review::scan
