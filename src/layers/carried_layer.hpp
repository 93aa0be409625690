#pragma once

// Copies of ignored folders. Every path here is relative to the project.

#include <map>
#include <thread>

#include "boundary/view/globs.hpp"
#include "git/dependencies.hpp"
#include "layers/layer_store.hpp"

namespace berm {

// Tells whether a carried folder has changed. Every entry counts, since people edit a dependency in place to debug it.
// That takes a walk, so the folders that the last start carried are walked on a thread while git is at work.
class CarriedStamps {
public:
    CarriedStamps(Path project, const Path& memos);
    CarriedStamps(const CarriedStamps&) = delete;
    CarriedStamps& operator=(const CarriedStamps&) = delete;

    // Joins the thread, which must be done before any fork.
    void await() { walker_ = {}; }
    std::string of(const Path& path);
    // Lists the paths that `of` was given, for the next start to walk early.
    void remember() const;

private:
    Path project_;
    Path file_;
    std::string listed_;
    std::string asked_;
    std::map<Path, std::string> walked_;
    std::jthread walker_;  // last, so that it is joined before what it writes to goes
};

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
