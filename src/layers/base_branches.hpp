#pragma once

// The user's branches that a task sees beside its own, so that `git diff main` and `git rebase origin/main` work.

#include "boundary/view/globs.hpp"
#include "git/history.hpp"
#include "layers/layer_store.hpp"

namespace berm {

constexpr const char* borrowed_bases_path = "/.berm/objects/bases";

struct BranchWish {
    std::optional<std::string> started_on;  // the checkout's branch, by default
    Strings globs;                          // more local branches
};

struct BaseBranches {
    std::string refs;  // as lines of packed-refs
    std::vector<std::pair<std::string, std::string>> symbolic_refs;
    std::vector<ObjectId> tips;  // of those that have commits which `commit` lacks
    LayerId layer;               // empty unless there are such commits
    Strings withheld;            // their history has hidden paths
};

// The default branch, the one that the task started on, their upstreams, and those that the globs name.
Result<BaseBranches> find_base_branches(LayerStore& store, const Repository& repository, const ObjectId& commit,
                                        const BranchWish& wish, const Globs& hidden);
Path objects_of_bases(const LayerStore& store, const LayerId& layer);

}  // namespace berm
