#pragma once

// `docker build`. An engine's own builder pulls and downloads on the host's network, ignores the task's runtime and its
// limit on processes, and shares its cache with the user. So the engine never sees a Dockerfile: the filter carries
// each instruction out in containers of the task's.

#include "helpers/docker/builds/workbench.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/shared_paths.hpp"
#include "helpers/docker/task_images.hpp"
#include "helpers/docker/task_networks.hpp"
#include "helpers/dockerfile/syntax.hpp"

namespace berm::docker {

struct BuildWish {
    Strings tags;
    std::string dockerfile;
    std::string target;
    BuildVariables arguments;
    BuildVariables labels;
    bool is_quiet = false;
    bool uses_cache = true;
    bool has_network = true;

    static Result<BuildWish> of(const Call& call);
};

struct BuildSite {
    TaskEngine& engine;
    TaskImages& images;
    TaskNetworks& networks;
    SharedPaths& shared;
    Subject& subject;
    const gateway::Channel& client;
    Say say;
};

// Returns the image's id.
Result<std::string> build_image(const BuildWish& wish, const Archive& context, const BuildSite& site);

}  // namespace berm::docker
