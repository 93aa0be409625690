#pragma once

#include "git/history.hpp"
#include "verdict/tally.hpp"

namespace berm {

// Of the files that `room.tip` has in another form than `room.base`, those with a test that ran. The verify command may
// well pass over some of a project's tests, and a report does not always name files.
Result<Strings> files_heard_from(const Git& git, const Work& room, const Tally& tally);

}  // namespace berm
