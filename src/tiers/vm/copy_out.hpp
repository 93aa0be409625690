#pragma once

#include "base/path.hpp"
#include "protocol/link.hpp"

namespace berm::vm {

// Copies files and folders of an export to the same paths beneath `destination`, as an overlay's upper layer has them.
// One that is missing is passed over.
Result<> copy_out(protocol::Link& exporter, const std::vector<Path>& paths, const Path& destination);

}  // namespace berm::vm
