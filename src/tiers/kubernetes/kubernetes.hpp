#pragma once

#include "tiers/tier.hpp"

namespace berm::kubernetes {

const Tier& tier();

// Saves the work of each pod that no process looks after, and deletes it. With a context, only those in that one.
// Returns what went wrong.
Strings collect_abandoned(const Path& data, const std::string& context = {});

// An OCI archive of an image that has nothing but the guest.
Result<std::string> guest_image(const std::string& name);

// `berm kubernetes image`.
Command image_command();
Diagnoses examine_cluster(const Host& host, const Settings& settings);

}  // namespace berm::kubernetes
