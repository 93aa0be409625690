#pragma once

// Reads the files of a scanned folder as text, up to a limit and through no link.

#include "base/files.hpp"

namespace berm::review::scan {

inline constexpr std::size_t most_bytes = std::size_t{16} << 20U;

// The views last until the reader's next read.
struct Contents {
    std::string_view text;  // UTF-16 is decoded, and a text file's BOM and NUL bytes are gone
    // The bytes of a file that was decoded. A false BOM would otherwise hide them.
    std::string_view undecoded;
    bool is_binary = false;
    bool is_cut = false;  // at most_bytes
};

class Reader {
public:
    explicit Reader(const Fd& top) : top_(top) {}

    enum class Expect : std::uint8_t { anything, text };
    // `path` must be one that the listing gave as a plain file.
    Result<Contents> read(const Path& path, Expect expect = Expect::text);

private:
    const Fd& top_;
    std::string bytes_;
    std::string decoded_;
};

bool looks_binary(std::string_view bytes);
// `bytes` begin with a BOM.
std::string from_utf16(std::string_view bytes);
// Words an error without the path, which a finding has already.
std::string why_unread(const Error& error);

}  // namespace berm::review::scan
