#pragma once

// One file before and after the work, and how to tell what one version has and the other lacks.

#include <map>

#include "helpers/review/change/outline.hpp"

namespace berm::review::change {

enum class FileKind : std::uint8_t { absent, plain, executable, link };

struct Version {
    Version() = default;
    // `bytes` is nothing where the file could not be read.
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

// Lowers the count of `key`. False where none is left.
inline bool take_one(std::map<std::string, std::size_t>& counts, const std::string& key) {
    const auto found = counts.find(key);
    if (found == counts.end() || found->second == 0) return false;
    --found->second;
    return true;
}

// The items that remain when each of `others` has cancelled one with the same key.
template <class Item, class KeyOf>
std::vector<Item> surplus(const std::vector<Item>& items, const std::vector<Item>& others, const KeyOf& key_of) {
    std::map<std::string, std::size_t> counts;
    for (const auto& other : others) ++counts[key_of(other)];
    std::vector<Item> rest;
    for (const auto& item : items) {
        if (!take_one(counts, key_of(item))) rest.push_back(item);
    }
    return rest;
}

}  // namespace berm::review::change
