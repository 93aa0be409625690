#pragma once

#include "base/text.hpp"

namespace berm {

// A name for a list of values: 96 bits of their SHA-256, in hex.
std::string digest_of(const Strings& values);

}  // namespace berm
