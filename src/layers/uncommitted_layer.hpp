#pragma once

// Makes the user's uncommitted work show as such. The source layer has the files, and this layer has the user's index.
// In both functions, `shown` goes from the sandbox's HEAD to the commit of its files.

#include "boundary/view/globs.hpp"
#include "git/checkout.hpp"
#include "layers/layer_store.hpp"

namespace berm {

// A commit of what the user has staged, without hidden paths. It is HEAD where nothing is staged.
Result<ObjectId> staged_commit(const LayerStore& store, const Repository& repository, const Work& shown,
                               const Checkout& checkout, const Globs& hidden);

// A layer with the index of `staged`, and with the objects of that commit which the `source` layer lacks.
Result<LayerId> ensure_index_layer(LayerStore& store, const Repository& repository, const LayerId& source,
                                   const Work& shown, const ObjectId& staged);

}  // namespace berm
