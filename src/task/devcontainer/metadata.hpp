#pragma once

// Completes a devcontainer with what its image and its features say, once the image is there.

#include "task/launch/start.hpp"

namespace berm::devcontainer {

Result<Devcontainer> label_of(const Image& image, const Path& project);

// The label's variables and commands go before the file's own.
Result<Configuration> with_metadata(Configuration configuration, const std::optional<Image>& image,
                                    const Path& project);
// The same for a task, whose image is fetched if need be.
Result<Configuration> with_metadata(const TaskContext& context);

}  // namespace berm::devcontainer
