#pragma once

// The base of the tiers that keep a sandbox's writes in folders of the host, laid out as a confine::State.

#include "boundary/sandbox/root.hpp"
#include "tiers/tier.hpp"

namespace berm::native {

using Obstacle = std::optional<std::string>;
// Why a guest on this kernel cannot look at its commands' system calls, if it cannot.
const Obstacle& obstacle_to_notifications();

class FolderTier : public Tier {
public:
    [[nodiscard]] ServiceAbilities for_services() const override { return {.runs = true, .shares_volumes = true}; }
    [[nodiscard]] Result<> kill(const Path& state) const override;
    [[nodiscard]] Result<LeftFiles> left_files(const Path& state, const Path& scratch) const override;
    [[nodiscard]] Result<> discard(const Path& state) const override;
    [[nodiscard]] bool shows_system_path(const Plan& plan, const Path& path) const override;
    [[nodiscard]] Result<> take_from_home(const Path& state, const std::vector<HomeMove>& moves) const override;
    [[nodiscard]] Result<> keep_as_layer(const Plan& plan, const Path& state, const Path& layer) const override;

protected:
    using Attempt = std::function<Result<std::unique_ptr<Sandbox>>(confine::Workspace, Strings notices)>;
    // Starts with the project as an overlay if possible, and otherwise as a copy, with a notice that says why.
    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start_preferring_overlay(const Plan& plan, const Path& state,
                                                                            const Attempt& start) const;
};

}  // namespace berm::native
