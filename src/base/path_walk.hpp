#pragma once

// Opens a path one name at a time, for systems without openat2. The kernel never gets to follow a link or a "..".

#include "base/files.hpp"

namespace berm {

enum class Walk : std::uint8_t {
    beneath,  // as open_beneath
    in_root,  // as open_in_root
};

Result<Fd> open_name_by_name(const Fd& top, const Path& path, int flags, mode_t mode, Walk walk);

}  // namespace berm
