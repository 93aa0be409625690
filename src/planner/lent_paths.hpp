#pragma once

// What a laptop's paths mean in a sandbox on the rig.

#include "boundary/plan.hpp"
#include "settings/lent.hpp"

namespace berm {

// Those of the paths that are this machine's own.
Strings not_lent(Strings paths);

// The laptop's home is the sandbox's, and any other path stays as it is.
Path place_inside(const Plan& plan, const Shelf& shelf, const Path& on_laptop);
// Makes a path of the laptop's lead to a place inside, unless the sandbox needs that path for itself.
void add_link(Plan& plan, const Path& link, const Path& target);

// Shows the lent ones among the `copies` that lie outside the project, and makes the laptop's home lead to the
// sandbox's.
Result<> add_lent_paths(Plan& plan, const Shelf& shelf, const Strings& copies);

}  // namespace berm
