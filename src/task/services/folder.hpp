#pragma once

// What is stored of a task's services. A volume lives in its service's sandbox while that runs, and here in between.

#include "tiers/tiers.hpp"

namespace berm::services {

struct Folder {
    Path path;

    // Of a task's folder, of a layer of setup's, or of the scratch folder of setup or a clean room.
    static Folder in(const Path& parent) { return {parent / "services"}; }

    [[nodiscard]] Path volumes() const { return path / "volumes"; }
    [[nodiscard]] Path logs() const { return path / "logs"; }
    [[nodiscard]] Path log(const std::string& service) const { return logs() / (service + ".log"); }
    [[nodiscard]] Path running() const { return path / "running"; }
    [[nodiscard]] Path state(const std::string& service) const { return running() / service / "sandbox"; }
    // For what berm makes to be shown there.
    [[nodiscard]] Path staged(const std::string& service) const { return running() / service / "staged"; }
};

// A volume's name in the folder, by the number of its share in the service's plan.
using OwnVolumes = std::map<std::size_t, std::string>;

// Says how to end the service's sandbox, and which volumes to take from it. Volumes are named only once the sandbox has
// all their files.
Result<> note_running(const Folder& folder, const std::string& service, const Tier& tier, const OwnVolumes& volumes);

// Ends the services' sandboxes, even if their supervisor was killed, and removes them.
enum class Volumes : std::uint8_t { kept, dropped };
Result<> settle(const Tiers& tiers, const Folder& folder, Volumes volumes);

}  // namespace berm::services
