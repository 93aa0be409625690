#include "base/tar.hpp"

#include "base/encoding.hpp"

namespace berm {
namespace {

// An id too large for seven octal digits is given in tar's binary form.
std::string tar_id(std::uint32_t id) {
    if (id <= 07777777) return fmt::format("{:07o}", id);
    return std::string{'\x80', 0, 0, 0} + four_bytes_of(id);
}

}  // namespace

std::string tar_of(const std::vector<PlannedFile>& files, const Identity& owner) {
    constexpr std::size_t tar_block = 512;
    std::string archive;
    for (const auto& file : files) {
        std::string header(tar_block, '\0');
        const auto set = [&](std::size_t at, const std::string& text) { text.copy(&header[at], tar_block - at); };
        set(0, file.path.str());
        set(100, fmt::format("{:07o}", file.mode & 07777));
        set(108, tar_id(owner.uid));
        set(116, tar_id(owner.gid));
        set(124, fmt::format("{:011o}", file.content.size()));
        set(136, "00000000000");
        set(148, S_ISDIR(file.mode) ? "        5" : "        0");  // the checksum's place, and the kind
        set(257, "ustar");
        set(263, "00");
        unsigned sum = 0;
        for (const unsigned char byte : header) sum += byte;
        set(148, fmt::format("{:06o}", sum) + '\0');
        archive += header + file.content;
        archive.append((tar_block - (archive.size() % tar_block)) % tar_block, '\0');
    }
    return archive.append(2 * tar_block, '\0');
}

}  // namespace berm
