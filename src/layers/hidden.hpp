#pragma once

// Keeps the paths that `hide` names out of the files and the history that a sandbox is given.

#include "boundary/view/globs.hpp"
#include "git/history.hpp"
#include "layers/layer_store.hpp"

namespace berm {

// The commit to give a sandbox: `start` itself where no commit of its history has a hidden path, and otherwise a
// made-up one with no parent and without those files. All earlier commits go, since one may hold the file under another
// name.
Result<ObjectId> without_hidden(LayerStore& store, const Repository& repository, const Path& prefix,
                                const ObjectId& start, const Globs& hidden);

// Removes what is hidden from a folder that berm made. `folder` is relative to `top`, which stands for the project.
Result<> remove_hidden(const Path& top, const Path& folder, const Globs& hidden);

// Whether the commits of the work may have a hidden path. Its base must have none.
bool has_hidden_history(const Git& git, const Work& work, const Globs& hidden);

}  // namespace berm
