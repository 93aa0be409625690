#pragma once

#include "base/fd.hpp"
#include "base/text.hpp"

namespace berm {

// A name for a list of values: 96 bits of their SHA-256, in hex.
std::string digest_of(const Strings& values);
// Of the rest of a file, in hex.
Result<std::string> sha256_of(const Fd& file);

}  // namespace berm
