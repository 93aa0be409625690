#pragma once

// A file's path as bytes, with no trailing slash. Every operation is lexical: none touches the disk.

#include <compare>
#include <vector>

#include "base/result.hpp"

namespace berm {

// The empty path is the top of a relative tree, so that `prefix / name` needs no special case.
class Path {
public:
    Path() = default;
    Path(std::string text);
    Path(std::string_view text) : Path(std::string(text)) {}
    Path(const char* text) : Path(std::string(text)) {}

    [[nodiscard]] const std::string& str() const { return text_; }
    [[nodiscard]] const char* c_str() const { return text_.c_str(); }
    [[nodiscard]] bool empty() const { return text_.empty(); }
    [[nodiscard]] bool is_absolute() const { return text_.starts_with('/'); }
    [[nodiscard]] Path parent() const;
    [[nodiscard]] std::string name() const;

    // Whether `other` is this path or lies beneath it.
    [[nodiscard]] bool contains(const Path& other) const;
    // What follows `ancestor`, which must contain this path.
    [[nodiscard]] Path relative_to(const Path& ancestor) const;
    // Without ".", ".." and doubled slashes.
    [[nodiscard]] Path normal() const;

    Path operator/(const Path& child) const;
    auto operator<=>(const Path&) const = default;

private:
    std::string text_;
};

template <class Paths>
std::vector<std::string> names_of(const Paths& paths) {
    std::vector<std::string> names;
    names.reserve(paths.size());
    for (const auto& path : paths) names.push_back(path.str());
    return names;
}

}  // namespace berm

BERM_FORMAT_AS_TEXT(berm::Path);
