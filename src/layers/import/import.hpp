#pragma once

// The one way out of a sandbox: brings a task's commits and files into the user's repository.

#include "layers/import/context.hpp"
#include "layers/workspace.hpp"

namespace berm {

struct SavedCommit {
    std::string label;  // what the task called it
    ObjectId id;
    bool is_superseded = false;  // it was amended, rebased or reset away
    bool is_tag = false;         // an annotated one, which `id` names in place of its commit
};

// The work in one repository. Its objects are in the user's repository; no ref names them yet.
struct ImportedWork {
    Path prefix;
    ObjectId start;
    ObjectId tip;  // the start, where nothing changed. It need not descend from the start.
    std::vector<SavedCommit> others;
    bool is_off_branch = false;  // the task ended on another branch than its own, or on none
    bool is_midway = false;      // it ended in a merge or a rebase
    std::optional<Work> seen;    // from the sandbox's HEAD to a commit of its files, as the task sees them
    // Where the task committed uncommitted work of the user's: from its last commit to one of what it left uncommitted.
    std::optional<Work> users_rest;
    bool is_closed = false;               // the tip is berm's commit of what the task left uncommitted
    std::optional<ObjectId> sole_parent;  // of the tip, where that is known without asking git
};

struct Imported {
    std::vector<ImportedWork> repositories;  // the project's last
    ImportReport report;
};

struct ImportRequest {
    const LayerStore& store;
    const Given& given;
    std::string branch;
    std::string message;  // for the commit of what the task left uncommitted
    // What the collector's sandbox has.
    ShownGit git;
    bool is_whole = false;
    std::vector<protocol::WritablePlace> places;
    ImportLimits limits;
};

// What the collector's sandbox must show of the layers that the task was given.
WorkspacePlan layers_for_collector(const LayerStore& store, const Given& given);

// The task's commits come back as they are. The tip has the task's files, whatever became of those commits.
Result<Imported> import_work(const Repository& repository, protocol::ExportLink& collector,
                             const ImportRequest& request);

}  // namespace berm
