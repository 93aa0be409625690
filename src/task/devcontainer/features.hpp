#pragma once

// Adds a devcontainer's features to its image, each as a cached layer.

#include "task/devcontainer/image_step.hpp"

namespace berm::devcontainer {

// The features' variables go into the image's configuration, and their commands into its label.
Result<Image> add_features(const Workshop& workshop, Image image, const Devcontainer& label, bool afresh);

}  // namespace berm::devcontainer
