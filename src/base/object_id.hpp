#pragma once

#include <compare>
#include <string>

#include "base/git_text.hpp"
#include "base/result.hpp"

namespace berm {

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

}  // namespace berm

BERM_FORMAT_AS_TEXT(berm::ObjectId);
