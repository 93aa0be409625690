#pragma once

// The text forms in which git reads and writes paths, fields and the ids of objects.

#include <array>

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

// Input for -z options.
std::string nul_terminated(const std::vector<Path>& paths);
// In double quotes, as git's configuration and path lists take them.
std::string git_quoted(std::string_view text);
// What follows the first `count` words in a line of git's output.
std::string_view after_fields(std::string_view line, int count);

// Whether git's errors say that the disk is full.
inline bool tells_of_full_disk(std::string_view errors) {
    return std::ranges::any_of(std::array{"No space left on device", "Disk quota exceeded", "Out of diskspace"},
                               [&](const char* words) { return mentions(errors, words); });
}

inline bool is_object_id(std::string_view text) {
    return (text.size() == 40 || text.size() == 64) &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// The full name of a git object, SHA-1 or SHA-256. It can never be taken for an option or a ref.
class ObjectId {
public:
    static Result<ObjectId> parse(std::string_view text) {
        if (!is_object_id(text)) return fail("'{}' is not the id of a git object", text.substr(0, 80));
        return ObjectId(text);
    }

    // git's name for no object.
    static ObjectId none() { return ObjectId(std::string(40, '0')); }

    [[nodiscard]] const std::string& str() const { return hex_; }
    [[nodiscard]] std::string brief() const { return hex_.substr(0, 10); }
    // In bytes, as git stores it, which tells the repository's hash.
    [[nodiscard]] std::size_t size() const { return hex_.size() / 2; }
    auto operator<=>(const ObjectId&) const = default;

private:
    explicit ObjectId(std::string_view hex) : hex_(hex) {}
    std::string hex_;
};

// The output of `git diff-index -z`, as lines of a commit for `git fast-import`. That reads and writes only the trees
// on the way to a change, where `git write-tree` needs an index of every file.
std::string as_import_lines(std::string_view raw_changes);

}  // namespace berm

BERM_FORMAT_AS_TEXT(berm::ObjectId);
