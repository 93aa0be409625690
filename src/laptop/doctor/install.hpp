#pragma once

// Finds out what a rig is and which berm it has, and puts this release there. All of it is plain sh over ssh, since
// the rig may have no berm.

#include "base/host.hpp"

namespace berm::laptop {

struct RigFacts {
    std::string system;    // as `uname -s` prints it
    std::string machine;   // as `uname -m` prints it
    std::string release;   // of its berm; empty if it has none
    std::string protocol;  // empty if its berm cannot serve a laptop

    [[nodiscard]] bool is_in_step() const;
    [[nodiscard]] bool is_newer() const;
    // "has no berm", "has berm 0.3.0" and so on.
    [[nodiscard]] std::string description() const;
};
Result<RigFacts> ask_about(const Host& host, const std::string& rig);

// The tarball for the rig: the `named` file, the right one in the `named` folder, or the one that came with this berm.
Result<Path> find_package(const RigFacts& facts, const std::optional<std::string>& named);

// Each release gets a new folder, so running tasks keep their programs. ~/.local/bin/berm moves to it in one step, once
// the new berm has started there and proved to be this release.
Result<> install_on(const Host& host, const std::string& rig, const Path& package);

}  // namespace berm::laptop
