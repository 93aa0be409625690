#pragma once

// What the three container tiers share, partly with pods.

#include "boundary/sandbox/root.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::oci {

inline Strings guest_command() {
    return {protocol::guest_in_box, "serve", "on-pipes"};
}

inline Strings collector_command() {
    return {protocol::guest_in_box, "export", "on-pipes"};
}

// The program's path, with links resolved. The error names the package.
Result<Path> find_engine(const std::string& program, std::string_view package);

// Gives the user's name to the id that the command really has, where no user namespace maps it.
Plan with_user(Plan plan, uid_t uid, gid_t gid);
protocol::Configure container_settings(const Plan& plan, const confine::Root& root, confine::Workspace kind);

// Where an engine's standard error goes.
class EngineLog {
public:
    static Result<EngineLog> make(std::string engine);
    [[nodiscard]] const Fd& writer() const { return ends_.second; }
    // Adds the engine's last words, where the guest is gone or silent.
    [[nodiscard]] Error explain(const Error& error) const;

private:
    std::string engine_;
    std::pair<Fd, Fd> ends_;
};

}  // namespace berm::oci
