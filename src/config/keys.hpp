#pragma once

#include <span>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

// A key of the configuration files.
struct Key {
    enum class Shape : std::uint8_t { one, list, paths, flag };
    // What a project's file may do with it before it is trusted.
    enum class Effect : std::uint8_t {
        tightens,
        loosens,
        ranked,      // it tightens where `rank` gives no more than before
        gate,        // it tightens unless it replaces the user's own
        listing,     // it loosens where the user restricts unlisted commands
        users_only,  // not even when trusted
    };

    const char* name;
    const char* option;  // its name in Options, which is the command line's where there is one
    Shape shape;
    Effect effect;
    // Checks a value. For a ranked key, a higher number is looser.
    Result<std::uint64_t> (*rank)(std::string_view value);
    const char* opens;  // for `berm trust`: "... VALUE"; or why it is the user's only
};

std::span<const Key> all_keys();
const Key* key_named(std::string_view name);
const Key* key_of_option(std::string_view option);

// The known name that is closest to a mistyped one.
std::string nearest(std::string_view typed, const Strings& known);

}  // namespace berm
