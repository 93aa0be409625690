#pragma once

#include "base/fd.hpp"

// A machine's hardware, as its first process finds it.
namespace berm::guest {

Result<> load_modules(const Fd& folder);
Result<Fd> open_stream();
Result<> mount_share();
// The disk, and this many images of the host's files.
Result<> mount_drives(std::size_t images);

}  // namespace berm::guest
