#pragma once

#include "workspace/layer_store.hpp"

// Copies of ignored folders. Every path here is relative to the project.
namespace berm {

struct Carried {
    Path path;  // what is copied
    Path root;  // the folder that it belongs to, none of which returns in a result
    bool on_request = false;
};

// Which of the ignored paths are installed dependencies.
std::vector<Carried> find_dependencies(const Path& project, const std::vector<Path>& ignored);

// One layer for each top folder, so that a change to one does not copy the others again.
Result<std::vector<LayerId>> ensure_carried_layers(LayerStore& store, const Path& project,
                                                   const std::vector<Carried>& carried);

}  // namespace berm
