#pragma once

// What a sandbox needs so that its commands can do root's work in an image, with no privilege.

#include "task/launch/start.hpp"

namespace berm::devcontainer {

// For packages and features. The sandbox gets none of the project, and the image keeps its own accounts.
void fit_to_image_step(Plan& plan);

// Lets setup use sudo, and gives the other sandboxes their `postStartCommand`.
void fit_to_lifecycle(Plan& plan, const Configuration& configuration, Purpose purpose);

}  // namespace berm::devcontainer
