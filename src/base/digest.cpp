#include "base/digest.hpp"

#include <nettle/sha1.h>

#include <fcntl.h>

#include "base/encoding.hpp"
#include "base/tree.hpp"

namespace berm {

Sha256& Sha256::add(std::string_view bytes) {
    sha256_update(&state_, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    return *this;
}

std::string Sha256::finish() {
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(&state_, digest.size(), digest.data());
    return {digest.begin(), digest.end()};
}

std::string sha1_of(const Pieces& pieces) {
    sha1_ctx state{};
    sha1_init(&state);
    for (const auto part : pieces) {
        if (!part.empty()) sha1_update(&state, part.size(), reinterpret_cast<const std::uint8_t*>(part.data()));
    }
    std::array<std::uint8_t, SHA1_DIGEST_SIZE> digest{};
    sha1_digest(&state, digest.size(), digest.data());
    return {digest.begin(), digest.end()};
}

std::string digest_of(const Strings& values) {
    Sha256 hash;
    for (const auto& value : values) {
        const std::uint64_t size = value.size();
        hash.add({reinterpret_cast<const char*>(&size), sizeof size}).add(value);
    }
    return to_hex(hash.finish().substr(0, 12));
}

std::string stamp_of(const std::string& name, const FileStatus& status) {
    return fmt::format("{} {} {} {}.{}\n", name, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
}

std::string stamp_of_tree(const Path& path) {
    constexpr std::size_t longest_piece = 65536;
    auto stamps = stamp_of(path.str(), status_of(path).value_or(FileStatus{}));
    if (const auto folder = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
        walk_tree(*folder, [&](const std::string& name, const FileStatus& status) {
            stamps += stamp_of(name, status);
            if (stamps.size() > longest_piece) stamps = digest_of({stamps});
        });
    }
    return digest_of({stamps});
}

std::string git_hash_of(const Pieces& pieces, std::size_t id_size) {
    if (id_size == SHA1_DIGEST_SIZE) return sha1_of(pieces);
    Sha256 hash;
    for (const auto piece : pieces) hash.add(piece);
    return hash.finish();
}

Result<std::string> sha256_of(const Fd& file) {
    Sha256 hash;
    for (std::string piece; !(piece = TRY(read_some(file.get()))).empty();) hash.add(piece);
    return to_hex(hash.finish());
}

}  // namespace berm
