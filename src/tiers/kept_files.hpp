#pragma once

// Carries what a sandbox wrote that is not for the task's branch over to the same task's next sandbox.

#include "boundary/sandbox/root.hpp"
#include "tiers/tier.hpp"

namespace berm {

struct KeptFiles {
    Path folder;

    [[nodiscard]] Path project() const { return folder / "project"; }
    [[nodiscard]] Path home() const { return folder / "home"; }
    [[nodiscard]] Path share(const Path& target) const;
};

// Moves these paths of the project, the home, and the writes to each share out of a sandbox that has ended. The shares
// are named by their targets, in the plan's order.
Result<> keep_files(const LeftFiles& left, const std::vector<Path>& in_project, const std::vector<Path>& shares,
                    const KeptFiles& kept);

// These two link the plan's kept files into a new sandbox's state, so a start that fails loses nothing. They must come
// after all that berm itself writes there, since a kept file may be a link.
Result<> restore_in_project(const WorkspacePlan& workspace, const Path& top, confine::Workspace kind);
Result<> restore_outside_project(const Plan& plan, const confine::State& state);

}  // namespace berm
