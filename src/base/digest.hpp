#pragma once

// Hashes of bytes and files, and stamps that tell when a file has changed.

#include <nettle/sha2.h>

#include "base/files.hpp"

namespace berm {

// Uses Nettle, which adds next to nothing to berm's start-up time. Loading OpenSSL would add a quarter.
class Sha256 {
public:
    Sha256() { sha256_init(&state_); }
    Sha256& add(std::string_view bytes);
    std::string finish();  // raw bytes, not hex

private:
    sha256_ctx state_{};
};
// Bytes that are not worth joining.
using Pieces = std::vector<std::string_view>;

std::string sha1_of(const Pieces& pieces);

// A name for a list of values: 96 bits of their SHA-256, in hex.
std::string digest_of(const Strings& values);
// Text that changes when a file does. A stamp includes the file's ctime, which no program can set back.
std::string stamp_of(const std::string& name, const FileStatus& status);
// A digest of the stamps of a file or a folder, and of every entry beneath it.
std::string stamp_of_tree(const Path& path);
// SHA-1 or SHA-256, by the size of a repository's ids, as bytes.
std::string git_hash_of(const Pieces& pieces, std::size_t id_size);
// Hashes a file from its current offset to its end. The result is in hex.
Result<std::string> sha256_of(const Fd& file);

}  // namespace berm
