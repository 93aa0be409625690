#pragma once

#include "base/path.hpp"
#include "protocol/collector_messages.hpp"

namespace berm::vm {

// These copy from an export as an overlay's upper layer has it, and return what was too large or too deep.

// All of it.
Result<std::vector<Path>> copy_export(protocol::ExportLink& exporter, const Path& destination);
// Of a machine's disk: the project's layer first, then the home, the shares, and `more` of its top folders.
Result<std::vector<Path>> copy_state(protocol::ExportLink& exporter, const Path& destination, const Strings& more,
                                     Duration patience);

}  // namespace berm::vm
