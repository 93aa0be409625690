#pragma once

// A machine's files: what the host shows read-only, and what the machine lays over that on its own disk.

#include <map>

#include "boundary/sandbox/root.hpp"
#include "protocol/machine_messages.hpp"
#include "tiers/collector.hpp"

namespace berm::vm {

// The volumes' images are cached apart, since they change at different times. `copies` is not cached.
struct Volume {
    enum class Kind : std::uint8_t { system, tools, project, copies };
    Kind kind{};
    Path tool;  // where the sandbox has it, if the volume is for one toolchain or cache

    static const Volume system, tools, project, copies;
    auto operator<=>(const Volume&) const = default;
};
std::string name_of(const Volume& volume);

// The folder, on a disk and in a setup layer, with what was written over the host's system.
constexpr const char* system_changes = "system";

struct Layout {
    std::map<Volume, std::vector<confine::Mount>> volumes;  // for a program sandbox, each in its folder of the share
    std::map<Path, Path> targets;                           // in the machine, by their place in the share
    std::vector<protocol::GuestMount> mounts;
    confine::Root whole;

    // Adds a mount to a volume, and returns where the machine finds it.
    Path show(const Volume& volume, const Path& name, confine::Mount mount);
    // What a program sandbox needs to show some of the volumes.
    [[nodiscard]] confine::Root showing(const std::optional<Volume>& only) const;
};

protocol::GuestMount bind_in_guest(const Path& target, const Path& source,
                                   confine::Access access = confine::Access::read_only);

// `seed` becomes what the disk starts with. Its folders are as in a native sandbox's state.
Result<Layout> lay_out(const Plan& plan, const confine::State& seed);
// For a machine that is the collector. Its disk starts as a copy of what the task left, and it is shown only git and
// git's libraries, since an image of the whole system would take minutes.
Result<Layout> lay_out_collector(const CollectorRoot& root);
// For a machine that only exports a folder of its own.
std::vector<protocol::GuestMount> export_mounts(const Path& folder);

// Adds to `system` and `files`, and makes folders in `upper`.
Result<> add_package_manager(confine::Root& system, std::vector<PlannedFile>& files, const Path& upper);

std::string without_logins(std::string sources);

}  // namespace berm::vm
