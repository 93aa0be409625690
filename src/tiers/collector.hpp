#pragma once

// The collector: the fresh, offline sandbox in which git looks at what a task left.

#include "boundary/git/git.hpp"
#include "boundary/sandbox/root.hpp"
#include "tiers/tier.hpp"

namespace berm {

struct CollectorPlan {
    WorkspacePlan workspace;  // the layers that lay beneath the task's own
    ShownGit git;
    Path project;  // this and the home as the task knew them
    Path home;
    std::vector<Path> concealed;
    Path scratch;
    Path sandbox;  // the state folder of the task's own sandbox
};

// What a tier must show to the collector.
struct CollectorRoot {
    confine::Root system;  // the guest, and the host's folders that git needs
    confine::Root files;   // the task's files, read-only, and one folder to write in
    Path git;
    Path left;  // the folder of LeftFiles
    std::vector<Path> concealed;
    Path scratch;  // for the tier's own use

    [[nodiscard]] confine::Root whole() const;
};

struct StartedCollector {
    protocol::ExportLink link;  // keeps the sandbox alive
    bool is_whole = false;      // the task's layer is the whole project
    std::vector<protocol::WritablePlace> places;
};

Result<StartedCollector> start_collector(const Tier& tier, const LeftFiles& left, const CollectorPlan& plan);

Path project_layer_of(const LeftFiles& left);
// Puts the files of a folder that was being rebuilt for a rename, when the sandbox ended, back in their place.
Result<> undo_half_move(const LeftFiles& left, const Path& holder);

}  // namespace berm
