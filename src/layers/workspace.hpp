#pragma once

// Stacks the layers that make up the project as one sandbox sees it, and notes what the sandbox was given.

#include "boundary/plan.hpp"
#include "layers/base_branches.hpp"

namespace berm {

// The project's repository, or one of its submodules, as a sandbox was given it.
struct GivenRepository {
    Path prefix;
    ObjectId start;
    LayerId layer;
    std::optional<ObjectId> stands_for;  // where `start` is made up, to leave hidden files out
    std::vector<ObjectId> bases;         // the tips of the user's branches that are ahead of the start
    LayerId bases_layer;

    [[nodiscard]] const ObjectId& real_start() const { return stands_for ? *stands_for : start; }
};

// A state of the user's checkout: from its HEAD to a commit of its files, which is HEAD where nothing is uncommitted.
// What a sandbox is shown differs from the real commits where hidden files are left out.
struct CheckoutView {
    Work shown;
    Work real;
};

// What `berm sync` last brought into a sandbox.
struct Synced {
    ObjectId start;  // takes the place of the task's own when the work comes back
    CheckoutView view;
};

// What the import must know of how a sandbox began.
struct Given {
    std::vector<GivenRepository> repositories;  // the project's first
    std::vector<Path> carried;
    std::vector<LayerId> carried_layers;
    Strings hidden;  // globs
    // These two are set where the sandbox's HEAD is beneath its start, so that the user's work shows as uncommitted.
    std::optional<CheckoutView> uncommitted;
    std::optional<ObjectId> staged;  // a commit of the sandbox's first index
    bool is_attended = false;        // the user directs the task, so each of its commits is as they want it
    std::optional<Synced> synced;

    // The state that the task's work builds on by now.
    [[nodiscard]] CheckoutView view() const;
};

struct WorkspaceRequest {
    std::optional<ObjectId> from;  // the checkout as it is, by default
    std::string branch;
    std::optional<BranchWish> base_branches;  // without it, the task has only its start
    std::vector<Path> requested;              // ignored paths to bring
    Globs hidden;
    Globs frozen;
    Strings env_files;  // absolute; the task has their variables
    bool carries_dependencies = true;
    bool carries_files = true;       // such as an ignored lock file, which comes even without the dependencies
    bool shows_uncommitted = false;  // if the start is a commit of uncommitted work, HEAD is that commit's parent
    // Gives the setup layer for the starting commit, where there is a setup command.
    std::function<Result<LayerId>(const ObjectId&)> set_up;
};

struct Workspace {
    WorkspacePlan plan;
    Given given;
    std::string started_on;  // the checkout's branch
    Strings notices;
};

// From HEAD to a commit of the checkout's files, as a task that started now would have it.
Result<Work> present_state(const LayerStore& store, const Repository& repository, const Globs& hidden);

// Finds or makes the layers. The caller holds the store's lease until `given` is on record.
Result<Workspace> prepare_workspace(LayerStore& store, const Repository& repository, const WorkspaceRequest& request);

}  // namespace berm
