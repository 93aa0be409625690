#pragma once

// Writes tar archives.

#include "base/files.hpp"
#include "base/host.hpp"

namespace berm {

constexpr std::size_t tar_block = 512;

struct TarEntry {
    Path path;
    mode_t mode = S_IFREG;  // with the kind: a file, a folder or a link
    std::uint32_t user = 0;
    std::uint32_t group = 0;
    std::int64_t modified = 0;  // in seconds
    std::string link_target;
    std::string_view content;
};
// What goes before and after an entry's content.
std::string tar_header(const TarEntry& entry);
std::string tar_padding(std::size_t size);

// A mode with S_IFDIR makes a folder. The archive holds no times, so the same files always give the same bytes.
std::string tar_of(const std::vector<PlannedFile>& files, const Identity& owner = {.uid = 0, .gid = 0});

}  // namespace berm
