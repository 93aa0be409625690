#pragma once

#include "base/path.hpp"
#include "base/text.hpp"
#include "protocol/documents.hpp"
#include "protocol/inspect_messages.hpp"

namespace berm {

// A berm.toml for a project that may be hostile. Of its text, only words that are checked to be plain get into it.
StarterFile starter_file(const Path& project, const protocol::InstalledTools& installed);

}  // namespace berm
