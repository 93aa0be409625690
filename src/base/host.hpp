#pragma once

// The user who runs berm: their home, berm's folders for them, and who they are inside a sandbox.

#include <sys/types.h>

#include "base/path.hpp"

namespace berm {

struct Host {
    Path home;           // with links resolved
    Path home_as_named;  // as $HOME spells it
    Path data;           // berm's own folder; it may not exist yet
    Path settings;       // the folder of the user's config.toml

    static Result<Host> find();

    Result<> make_data_folder() const;
    // Spells a path beneath $HOME as it is inside a sandbox.
    [[nodiscard]] Path in_box(const Path& path) const;
    // With "~" for the home.
    [[nodiscard]] std::string abbreviated(const Path& path) const;
};

// Who a command is inside a sandbox, unless the command runs as root of a virtual machine.
struct Identity {
    uid_t uid = 0;
    gid_t gid = 0;
    std::string name;
    Path shell;
};

Identity identity_in_box();

}  // namespace berm
