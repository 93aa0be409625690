#pragma once

// One command, run on a rig. The laptop sends all that the command needs without being asked, and then does only what
// the typed command calls for, since the rig is not trusted with the laptop.

#include "git/repository.hpp"
#include "laptop/channel.hpp"
#include "settings/command.hpp"
#include "settings/configuration.hpp"

namespace berm::laptop {

struct Call {
    Host host;
    std::string rig;
    const Command& command;
    Arguments arguments;  // as they go to the rig, so a part may change them
    Path directory;
    std::optional<Repository> repository;        // nothing for a command with no project, or with a URL for one
    std::optional<Configuration> configuration;  // the laptop's; only where the command needs the checkout
    Channel& channel;
    Strings notices;  // for a new task's summary

    [[nodiscard]] bool is(std::string_view name) const { return name == command.name; }
};

// One subject of a call.
class CallPart {
public:
    CallPart() = default;
    CallPart(const CallPart&) = delete;
    CallPart& operator=(const CallPart&) = delete;
    virtual ~CallPart() = default;

    // Comes before the command is sent.
    virtual Result<> prepare() { return {}; }
    // False if the message is not this part's. An error ends the call.
    virtual Result<bool> handle(protocol::FromRig& message) = 0;
    // For what may come at any moment, even amid another part's messages. It runs in the loop, so it must not wait.
    virtual Result<bool> handle_at_once(protocol::FromRig& /*message*/) { return false; }
    // Comes once the terminal is the user's again, however the call went.
    virtual Result<int> finish(Result<int> outcome) { return outcome; }
};

// The laptop's reading of a project's settings, with the trust that the user has given it for this rig.
Result<Configuration> configure(const Host& host, const std::string& rig, const Repository& repository,
                                const Options& typed);
inline Result<Configuration> configure(const Call& call, const Repository& repository, const Options& typed) {
    return configure(call.host, call.rig, repository, typed);
}

// Returns the status of the command. `own_part` is the caller's, and joins the usual ones.
Result<int> call(const std::string& rig, const Command& command, Arguments arguments,
                 std::unique_ptr<CallPart> own_part = {});

}  // namespace berm::laptop
