#pragma once

// Makes a commit of what the user has not committed.

#include "git/checkout.hpp"

namespace berm {

struct Snapshot {
    ObjectId commit;  // HEAD itself where nothing is uncommitted
    Strings notices;
};

// Makes one commit of the uncommitted work; the same work gives the same commit. The user's index is not touched: a
// copy at `index` takes the work, and is left there. A clean checkout gets no such copy.
Result<Snapshot> snapshot_checkout(const Repository& repository, const Checkout& checkout, const Path& index);
// The same commit, for a caller that needs no index. A few edits in a large checkout are then far quicker.
Result<Snapshot> commit_of_checkout(const Repository& repository, const Checkout& checkout, const Path& scratch);

}  // namespace berm
