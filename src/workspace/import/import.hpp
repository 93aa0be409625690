#pragma once

#include "workspace/import/layer_reader.hpp"
#include "workspace/workspace.hpp"

namespace berm {

// The work in one repository. Its objects are in the user's repository; no ref names them yet.
struct ImportedWork {
    Path prefix;
    ObjectId start;
    ObjectId tip;  // the start, where nothing changed
    std::vector<std::pair<std::string, ObjectId>> others;
    Strings maybe_conflicted;  // the files that it wrote, if it ended in a merge or a rebase
};

struct Imported {
    std::vector<ImportedWork> repositories;  // the project's last
    Strings notices;
    bool left_work_behind = false;
};

struct ImportRequest {
    const LayerStore& store;
    const Given& given;
    std::string branch;
    std::string message;  // for the commit of what the task left uncommitted
    bool whole = false;   // the layer is the whole project
};

// The one way out of a sandbox. The files are the truth: the tip has them whatever became of the task's commits.
Result<Imported> import_work(const Repository& repository, LayerReader& reader, const ImportRequest& request);

}  // namespace berm
