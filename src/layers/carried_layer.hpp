#pragma once

#include "boundary/view/globs.hpp"
#include "layers/carried_stamps.hpp"
#include "layers/layer_store.hpp"

// Copies of ignored folders. Every path here is relative to the project.
namespace berm {

struct Carried {
    Path path;  // what is copied; none of it returns in a result
    Path root;  // the dependency folder that it is, or is an entry of
    bool on_request = false;
};

// Which of the ignored paths are installed dependencies.
std::vector<Carried> find_dependencies(const Path& project, const std::vector<Path>& ignored);

// One layer for each top folder, so that a change to one does not copy the others again.
Result<std::vector<LayerId>> ensure_carried_layers(LayerStore& store, const Path& project,
                                                   const std::vector<Carried>& carried, const Globs& hidden,
                                                   CarriedStamps& known);

struct TimedFile {
    Path path;
    Path source;  // in a source layer
    timespec modified{};
};
// Copies of tracked files that differ from their sources only in their times.
Result<LayerId> ensure_timed_layer(LayerStore& store, const Path& project, const std::vector<TimedFile>& files);

}  // namespace berm
