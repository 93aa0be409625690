#pragma once

#include "tiers/native/root.hpp"
#include "tiers/tier.hpp"

// The fresh, offline sandbox in which git looks at what a task left.
namespace berm {

struct CollectorPlan {
    WorkspacePlan workspace;  // the layers that lay beneath the task's own
    Path git;                 // the host's program
    Path project;             // as the task knew these two
    Path home;
    std::vector<Path> concealed;
    Path scratch;
    Path sandbox;  // the state of the task's own
};

// What a tier must show to the collector.
struct CollectorRoot {
    native::Root system;  // the guest, and the host's folders that git needs
    native::Root files;   // the task's, read-only, and one folder to write in
    Path git;
    Path left;  // the folder of LeftFiles
    std::vector<Path> concealed;
    Path scratch;  // for the tier's own use

    [[nodiscard]] native::Root whole() const;
};

struct StartedCollector {
    std::shared_ptr<protocol::Link> link;  // it keeps the sandbox alive
    Path git;
    bool is_whole = false;  // the task's layer is the whole project
    std::vector<protocol::WritablePlace> places;
};

Result<StartedCollector> start_collector(const Tier& tier, const LeftFiles& left, const CollectorPlan& plan);

Path project_layer_of(const LeftFiles& left);
// Puts the files of a folder that was being rebuilt for a rename, when the sandbox ended, back in their place.
Result<> undo_half_move(const LeftFiles& left, const Path& holder);

}  // namespace berm
