#pragma once

#include "tiers/collector.hpp"
#include "tiers/vm/layout.hpp"

namespace berm::vm {

// For a machine that is the collector. Its disk starts as a copy of what the task left, and it is shown only git and
// git's libraries, since an image of the whole system would take minutes.
Result<Layout> lay_out_collector(const CollectorRoot& root);

}  // namespace berm::vm
