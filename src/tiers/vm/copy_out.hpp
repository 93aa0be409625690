#pragma once

// Copies a machine's files to the host, in the form of an overlay's upper layer.

#include "base/path.hpp"
#include "protocol/collector_messages.hpp"

namespace berm::vm {

// Copies all of the export. Returns the paths that were too large or too deep.
Result<std::vector<Path>> copy_export(protocol::ExportLink& exporter, const Path& destination);
// Copies from a machine's disk: the project's layer first, then the home, the shares, and `more` of its top folders.
Result<> copy_state(protocol::ExportLink& exporter, const Path& destination, const Strings& more, Duration patience);
// Names what `copy_state` found too large or too deep. It is written last, and so shows that the copy is whole.
Path note_of_missed(const Path& destination);

// An export that has stalled never recovers, so a first try waits only this long.
constexpr std::chrono::seconds first_patience{20};

}  // namespace berm::vm
