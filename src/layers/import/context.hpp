#pragma once

// What the steps share while one repository is imported: the project's, or a submodule's.

#include "boundary/import/collector_link.hpp"
#include "git/restorer.hpp"
#include "layers/source_layer.hpp"

namespace berm {

struct ImportReport {
    Strings notices;
    bool left_work_behind = false;  // so the layer must be kept
    // These are relative to the project.
    std::vector<Path> ignored;
    std::vector<Path> half_moved;

    void leave_behind(std::string notice) {
        notices.push_back(std::move(notice));
        left_work_behind = true;
    }
};

struct ImportContext {
    const Repository& repository;
    LayerReader& reader;
    CollectorLink& collector;
    SourceLayer given;
    std::vector<Path> given_objects;
    ObjectId start;
    ObjectId first_head;                  // the start, or its parent where the task saw the start as uncommitted work
    std::map<ObjectId, ObjectId>& trees;  // of the commits that the quarantine has looked at
    std::vector<ObjectId> bases;          // the tips of the other branches that the task was given
    Path scratch;
    ImportReport& report;
    const ShownGit& confined_git;

    [[nodiscard]] const Path& prefix() const { return given.prefix; }
    [[nodiscard]] Result<ObjectId> tree_of(const ObjectId& commit) const {
        const auto known = trees.find(commit);
        return known != trees.end() ? known->second : berm::tree_of(repository.git, commit);
    }
    // A git that reads attributes from the starting state alone. It must not write its index.
    [[nodiscard]] Git at_start() const {
        return repository.git.with_work_tree(scratch / "empty").with_index(given.index());
    }
    [[nodiscard]] Restorer::Place for_restorer() const {
        return {repository, prefix(), at_start().with_index(scratch / "restored-index"), bases};
    }
};

}  // namespace berm
