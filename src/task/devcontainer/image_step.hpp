#pragma once

// Runs a script over an image, as a user who only seems to be root, in a sandbox that has none of the project.

#include "task/launch/headless.hpp"

namespace berm::devcontainer {

struct Workshop {
    const Project& project;
    const Repository& repository;
    const Configuration& configuration;
    const Tier& tier;

    // Whether a step would run in a native sandbox, though --runtime asks for more.
    [[nodiscard]] bool lacks_runtime() const { return configuration.settings.runtime && &tier.for_packages() != &tier; }
};

struct ImageStep {
    Image image;
    std::string script;
    Options network;
    bool has_logins = false;  // of the user's package registries
};

// If the script succeeds, `files` becomes a layer of what it wrote.
Result<Collected> run_image_step(const Workshop& workshop, const ImageStep& step, const Path& files);

// Puts a file, a link or a folder in a layer that is to lie over `image`, unless a link of either is on the way.
Result<> add_file(const Image& image, const Path& layer, const PlannedFile& file);
Result<> add_link(const Image& image, const Path& layer, const Path& place, const Path& target);
Result<> add_folder(const Image& image, const Path& layer, const Path& place);

// The image's own sudo cannot work where every file belongs to one user.
constexpr const char* stand_in_for_sudo = "#!/bin/sh\nexec /.berm/guest sudo \"$@\"\n";
Result<> add_sudo(const Image& image, const Path& layer);

}  // namespace berm::devcontainer
