#pragma once

// Makes an image suit the user that a devcontainer names: their name, their home, and the variables of their shell.

#include "task/devcontainer/image_step.hpp"

namespace berm::devcontainer {

struct Account {
    std::string name;
    Path home;
};

struct Users {
    Account container;
    Account remote;
};

// The file's own users win over those of the image's label, and those over the image's USER.
Users users_of(const Devcontainer& file, const Devcontainer& label, const Image& image);

// Lays links over the image, from the places where other tools put the home and the project to where berm has them.
Result<Image> fit_to_user(const Workshop& workshop, Image image, const Devcontainer& label);

}  // namespace berm::devcontainer
