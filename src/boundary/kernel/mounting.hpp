#pragma once

// The one relaxation that a build's sandbox has beyond user namespaces.

#include <cstdint>

namespace berm::confine {

// With `for_builder`, mount, umount2 and pivot_root pass the filter, and there is no Landlock, which would forbid them.
// Buildah uses them in a user namespace of its own. Each RUN step gets a task's own filter back.
enum class Mounting : std::uint8_t { refused, for_builder };

}  // namespace berm::confine
