#pragma once

#include "helpers/review/change/outline.hpp"

namespace berm::review::change {

enum class FileKind : std::uint8_t { absent, plain, executable, link };

// A file before or after the work.
struct Version {
    Version() = default;
    // No bytes where it could not be read.
    Version(const Path& path, FileKind its_kind, std::optional<std::string_view> bytes)
        : kind(its_kind),
          is_read(bytes.has_value()),
          text(decoded(bytes.value_or(""))),
          lexed(lex(path, text)),
          outline(outline_of(path, lexed)) {}

    [[nodiscard]] bool exists() const { return kind != FileKind::absent; }

    FileKind kind = FileKind::absent;
    bool is_read = true;
    std::string text;
    Lexed lexed;
    Outline outline;
};

struct FileChange {
    Path path;
    Version before;
    Version after;
    bool is_moved = false;  // the work removed the same file from another place

    // "added", "changed" or "deleted".
    [[nodiscard]] std::string_view what_happened() const {
        if (!before.exists()) return "added";
        return after.exists() ? "changed" : "deleted";
    }
};

}  // namespace berm::review::change
