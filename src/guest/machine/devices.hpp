#pragma once

#include "base/fd.hpp"
#include "protocol/machine_messages.hpp"

// A machine's hardware, as its first process finds it.
namespace berm::guest {

Result<> load_modules();
Result<Fd> open_stream();
// The disk, and the host's files from a share or from images.
Result<> mount_storage(const protocol::Boot& boot);

}  // namespace berm::guest
