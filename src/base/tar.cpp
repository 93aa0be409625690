#include "base/tar.hpp"

#include "base/encoding.hpp"

namespace berm {
namespace {

// An id too large for seven octal digits is given in tar's binary form.
std::string tar_id(std::uint32_t id) {
    if (id <= 07777777) return fmt::format("{:07o}", id);
    return std::string{'\x80', 0, 0, 0} + four_bytes_of(id);
}

constexpr std::size_t longest_tar_name = 99;

std::string header_block(const TarEntry& entry, char kind) {
    std::string header(tar_block, '\0');
    const auto set = [&](std::size_t at, const std::string& text) { text.copy(&header[at], longest_tar_name); };
    set(0, entry.path.str());
    set(100, fmt::format("{:07o}", entry.mode & 07777));
    set(108, tar_id(entry.user));
    set(116, tar_id(entry.group));
    set(124, fmt::format("{:011o}", entry.content.size()));
    set(136, fmt::format("{:011o}", std::clamp<std::int64_t>(entry.modified, 0, 077777777777)));
    set(148, std::string(8, ' ') + kind);  // the checksum's place comes first
    set(157, entry.link_target);
    set(257, "ustar");
    set(263, "00");
    unsigned sum = 0;
    for (const unsigned char byte : header) sum += byte;
    set(148, fmt::format("{:06o}", sum) + '\0');
    return header;
}

// GNU's entry that holds a name too long for the next header.
std::string long_name(const std::string& name, char kind) {
    if (name.size() <= longest_tar_name) return {};
    return header_block({.path = "././@LongLink", .content = name}, kind) + name + tar_padding(name.size());
}

}  // namespace

std::string tar_header(const TarEntry& entry) {
    const char other_kind = S_ISLNK(entry.mode) ? '2' : '0';
    return long_name(entry.path.str(), 'L') + long_name(entry.link_target, 'K') +
           header_block(entry, S_ISDIR(entry.mode) ? '5' : other_kind);
}

std::string tar_padding(std::size_t size) {
    std::string padding((tar_block - (size % tar_block)) % tar_block, '\0');
    return padding;
}

std::string tar_of(const std::vector<PlannedFile>& files, const Identity& owner) {
    std::string archive;
    for (const auto& file : files) {
        archive += tar_header({file.path, file.mode, owner.uid, owner.gid, 0, "", file.content});
        archive.append(file.content).append(tar_padding(file.content.size()));
    }
    return archive.append(2 * tar_block, '\0');
}

}  // namespace berm
