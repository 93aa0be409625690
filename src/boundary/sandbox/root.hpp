#pragma once

// Decides what a native sandbox sees of the file system, by turning a Plan into a list of mounts.

#include <array>

#include "boundary/kernel/mounts.hpp"
#include "boundary/plan.hpp"

namespace berm::confine {

enum class Workspace : std::uint8_t { overlay, copy };

// The folder where one sandbox's writes land.
struct State {
    Path folder;

    [[nodiscard]] Path changes() const { return folder / "changes"; }
    [[nodiscard]] Path copy() const { return folder / "copy"; }
    // copy() where that exists, and otherwise changes().
    [[nodiscard]] Path project() const;
    [[nodiscard]] Path home() const { return folder / "home"; }
    [[nodiscard]] Path tmp() const { return folder / "tmp"; }
    [[nodiscard]] Path var_tmp() const { return folder / "var-tmp"; }
    [[nodiscard]] Path share(std::size_t index) const { return folder / fmt::format("share{}", index); }
    [[nodiscard]] Path identity() const { return folder / "process"; }
};

// What a setup command wrote outside the project.
struct SetupLayer {
    Path folder;

    [[nodiscard]] Path home() const { return folder / "home"; }
    [[nodiscard]] Path share(const Path& target) const { return folder / "shares" / target.relative_to("/"); }
    [[nodiscard]] bool has(const Path& part) const;
};

// What a mount needs in the state's folder.
struct Source {
    Path path;
    Path copy_of;             // empty for a new folder
    bool is_for_all = false;  // mode 1777, like /tmp
};

struct Root {
    std::vector<Mount> mounts;
    // Started by root, the box is a user who owns nothing. The box sees the `personal` sources as their owner does.
    std::vector<Path> personal;
    // The box has no special rights on the `impersonal` sources. They are mounted for it, so their parents may be
    // closed.
    std::vector<Path> impersonal;
    // For Landlock.
    Strings readable;
    Strings writable;
    std::vector<Source> sources;

    void add(Root more);
};

// The only file systems in the box that are kept in memory and can be written.
inline constexpr std::array memory_folders{"/dev/shm", "/run"};

// A task's root has three parts. First, the host's system, read-only, or what an image has beyond its shares.
Root system_root(const Plan& plan);
// Second, the guest, /dev and /proc.
Result<Root> kernel_root(Bytes memory);
// Third, what the task can write.
Root own_root(const Plan& plan, const State& state, Workspace workspace);
Result<> make_sources(const Root& root);

// The part of kernel_root that a container engine does not supply, but for /run.
Result<Root> guest_root();
Mount memory_folder(const Path& target, Bytes memory);

// For a monitor or an engine: the host's system with these paths covered.
Root system_without(std::vector<Path> concealed, const std::vector<ReplacedFile>& replaced = {});
// The paths that a monitor or an engine may not see, even where they lie in a system folder.
std::vector<Path> concealed_by(const Plan& plan);
// Returns the program's path in the root. A program outside the system's folders must be one static file.
Path show_program(Root& root, const Path& program);

// The least that git needs of the host's system, with the guest.
Result<Root> collector_root(const std::vector<Path>& concealed);
bool is_shown_system_path(const Plan& plan, const Path& path);

}  // namespace berm::confine
