#include "workspace/digest.hpp"

// The newer interface would link and start all of OpenSSL.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/sha.h>

#include <array>

#include "base/encoding.hpp"
#include "base/tree.hpp"

namespace berm {

std::string digest_of(const Strings& values) {
    SHA256_CTX state;
    SHA256_Init(&state);
    for (const auto& value : values) {
        const std::uint64_t size = value.size();
        SHA256_Update(&state, &size, sizeof size);
        SHA256_Update(&state, value.data(), value.size());
    }
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state);
    return to_hex({reinterpret_cast<const char*>(digest.data()), 12});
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

std::string git_hash_of(std::string_view bytes, std::size_t id_size) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    if (id_size == SHA_DIGEST_LENGTH) {
        SHA_CTX state;
        SHA1_Init(&state);
        SHA1_Update(&state, bytes.data(), bytes.size());
        SHA1_Final(digest.data(), &state);
    } else {
        SHA256_CTX state;
        SHA256_Init(&state);
        SHA256_Update(&state, bytes.data(), bytes.size());
        SHA256_Final(digest.data(), &state);
    }
    return {reinterpret_cast<const char*>(digest.data()), std::min(id_size, digest.size())};
}

Result<std::string> sha256_of(const Fd& file) {
    SHA256_CTX state;
    SHA256_Init(&state);
    for (std::string piece; !(piece = TRY(read_some(file.get()))).empty();)
        SHA256_Update(&state, piece.data(), piece.size());
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state);
    return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace berm
