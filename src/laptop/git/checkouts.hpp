#pragma once

// The part of a call that sends the laptop's repositories: the project, its submodules, and those that --with adds.

#include <list>

#include "laptop/call.hpp"
#include "laptop/git/mirrored.hpp"

namespace berm::laptop {

class Checkouts : public CallPart {
public:
    explicit Checkouts(Call& call) : call_(call) {}

    Result<> prepare() override;
    Result<bool> handle(protocol::FromRig& message) override;

    [[nodiscard]] Mirrored& project() { return all_.front(); }
    // Fails for any checkout that this call has not sent.
    Result<Mirrored*> at(const Path& top);
    // Looks at the checkouts again. The commits that are sent along after this go with `send_again`.
    Result<> look_again();
    // Returns once the rig has them.
    Result<> send_again();
    [[nodiscard]] Path scratch() const { return call_.host.data / "scratch"; }

private:
    Result<> take_turn(const Note& note);
    Result<> gather(bool with_state);
    Result<> add_project(const Repository& repository, const std::optional<Configuration>& configuration,
                         bool with_state);
    Result<Mirrored*> add(const Repository& repository, const Note& note, const Path& prefix,
                          const std::vector<Strings>& hidden, bool with_state);
    Result<> send(bool with_state);

    Call& call_;
    std::list<Mirrored> all_;                // each before its submodules
    std::map<std::string, ObjectId> named_;  // refs for the project's commits that the command names
    // Held from a look until the rig has taken its result, so that an older state never replaces a newer one.
    Fd turn_;
    bool is_awaited_ = false;
    int answers_ = 0;
};

}  // namespace berm::laptop
