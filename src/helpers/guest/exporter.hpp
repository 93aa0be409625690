#pragma once

#include "base/path.hpp"
#include "protocol/collector_messages.hpp"

namespace berm::guest {

// Answers the host's questions about a kept layer until the host hangs up. It follows no link.
Result<> answer_about_layer(protocol::ExportLink::Peer& host, const Path& layer);

// The same, as a confined process 1, for the layer at its usual place.
Result<> export_layer(protocol::ExportLink::Peer& host);
// Answers about a running machine's layer on the returned socket, from a process of its own.
Result<Fd> start_live_export();

}  // namespace berm::guest
