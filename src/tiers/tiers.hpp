#pragma once

// All the tiers, and the choice of one for a task. No task gets a weaker tier than was asked for.

#include "tiers/tier.hpp"

namespace berm {

struct Tiers {
    std::vector<const Tier*> all;

    static Tiers built_in();

    // By the name in a task's record.
    [[nodiscard]] Result<const Tier*> find(std::string_view name) const;
    // The tier that the settings mean, whether or not it is set up. `auto` does not go below `earlier`, in which the
    // task last ran. `data` is berm's folder.
    [[nodiscard]] Result<const Tier*> pick(const Settings& settings, const Path& data,
                                           std::string_view earlier = {}) const;
    // Like pick, but fails unless that tier is set up.
    [[nodiscard]] Result<const Tier*> ready(const Settings& settings, const Path& data,
                                            std::string_view earlier = {}) const;
};

}  // namespace berm
