#pragma once

// Commands that the guest carries out itself, so that they need no program of the image. Each starts as `berm exec`
// does, with the rights of any command of the task, so its output is only a claim.

#include "protocol/guest_messages.hpp"

namespace berm::protocol {

enum class GuestRole : std::uint8_t {
    put,     // PATH NAME: writes the tree on its input to PATH, or as NAME into the folder PATH
    get,     // PATH: prints the tree at PATH
    digest,  // PATH: prints the SHA-256 of a regular file
    shell,   // FOLDER TERM [SCRIPT]: the user's shell. An empty TERM keeps the task's
    sftp,    // OpenSSH's file server, in the home
    dial,    // PORT: joins its streams to a port of the sandbox's loopback
};
inline constexpr std::array guest_role_names{"put", "get", "digest", "shell", "sftp", "dial"};

inline Strings command_for(GuestRole role, const Strings& arguments = {}) {
    Strings command{guest_in_box, guest_role_names.at(static_cast<std::size_t>(role))};
    append(command, arguments);
    return command;
}

struct RoleCall {
    GuestRole role{};
    Strings arguments;
};

// Nothing for any other command.
inline std::optional<RoleCall> role_in(const Strings& command) {
    constexpr std::array<std::size_t, guest_role_names.size()> fewest_arguments{2, 1, 1, 2, 0, 1};
    if (command.size() < 2 || command[0] != guest_in_box) return std::nullopt;
    for (std::size_t index = 0; index < guest_role_names.size(); ++index) {
        if (command[1] == guest_role_names.at(index) && command.size() - 2 >= fewest_arguments.at(index))
            return RoleCall{static_cast<GuestRole>(index), {command.begin() + 2, command.end()}};
    }
    return std::nullopt;
}

}  // namespace berm::protocol
