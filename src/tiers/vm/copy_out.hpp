#pragma once

// Copies a machine's files to the host, in the form of an overlay's upper layer.

#include "base/path.hpp"
#include "protocol/collector_messages.hpp"

namespace berm::vm {

// Copies all of the export. Like copy_state, returns the paths that were too large or too deep.
Result<std::vector<Path>> copy_export(protocol::ExportLink& exporter, const Path& destination);
// Copies from a machine's disk: the project's layer first, then the home, the shares, and `more` of its top folders.
Result<std::vector<Path>> copy_state(protocol::ExportLink& exporter, const Path& destination, const Strings& more,
                                     Duration patience);

}  // namespace berm::vm
