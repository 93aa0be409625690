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

// What the import must know of how a sandbox began.
struct Given {
    std::vector<GivenRepository> repositories;  // the project's first
    std::vector<Path> carried;
    std::vector<LayerId> carried_layers;
    Strings hidden;  // globs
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
    // Gives the setup layer for the starting commit, where there is a setup command.
    std::function<Result<LayerId>(const ObjectId&)> set_up;
};

struct Workspace {
    WorkspacePlan plan;
    Given given;
    std::string started_on;  // the checkout's branch
    Strings notices;
};

// Finds or makes the layers. The caller holds the store's lease until `given` is on record.
Result<Workspace> prepare_workspace(LayerStore& store, const Repository& repository, const WorkspaceRequest& request);

}  // namespace berm
