#pragma once

// The interface that every isolation tier and its sandboxes implement.

#include <memory>

#include "boundary/plan.hpp"
#include "boundary/sandbox/watchdog.hpp"
#include "images/image_store.hpp"
#include "planner/planner.hpp"
#include "protocol/diagnosis.hpp"
#include "protocol/link.hpp"
#include "settings/command.hpp"

namespace berm {

struct CollectorRoot;

// The link to a guest that is the collector. The link keeps the guest's sandbox alive.
template <class AnySandbox>
protocol::ExportLink export_link_of(const std::shared_ptr<AnySandbox>& sandbox) {
    return protocol::ExportLink(std::shared_ptr<protocol::FrameStream>(sandbox, sandbox->guest().stream().get()));
}

// What a sandbox enforces, in words for `show` and `doctor`: {"memory", "watchdog"}.
using Features = std::vector<std::pair<std::string, std::string>>;

// One disposable machine with a guest in it. Destroying this ends it.
class Sandbox {
public:
    Sandbox() = default;
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    virtual ~Sandbox() = default;

    // The guest has said Ready, and its confinement has been read back.
    virtual protocol::GuestLink& guest() = 0;
    [[nodiscard]] virtual const Features& features() const = 0;
    // Where the sandbox differs from what the user would assume.
    [[nodiscard]] virtual const Strings& notices() const = 0;
    virtual void watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) = 0;
    // True if the guest's message was for the tier.
    virtual Result<bool> handle(protocol::FromGuest& /*message*/) { return false; }
    // Called once the guest's link has closed by itself. The call may end the sandbox.
    virtual std::string explain_loss(const Error& error) { return error.message; }
    // Closes the guest's link. `has_exited` says that the guest has reported the end of the main command.
    virtual void hang_up(bool /*has_exited*/) { guest().close({"the task has ended"}); }
    // Ends the sandbox. An error says that some of what it wrote may be lost.
    virtual Result<> finish() { return {}; }
    // Takes one more look first, since a command may die of a limit sooner than the watch would see it.
    virtual void stop_watching_limits() = 0;
    // Valid while the limits are watched.
    [[nodiscard]] virtual protocol::ResourceUse resource_use() const = 0;
    // Slower, where `resource_use` counts a page once for each process that has it.
    [[nodiscard]] virtual Bytes exact_memory() const { return {resource_use().memory}; }
};

// What a sandbox wrote, as folders of the host in the form of a native sandbox's state.
struct LeftFiles {
    Path folder;
    Strings notices;
    Path rest;   // where the remainder is, if not all could be brought there
    Path layer;  // in the folder, for a repository that was shown as a share; the project's own by default
};

// What the supervisor gives to a tier that starts a sandbox.
struct Starter {
    const Settings& settings;
    const Fd& gateway_socket;  // a tier passes this to the guest if it can
    // A start that may take long calls this often, with any news for the user. It fails once the task is not wanted.
    std::function<Result<>(const std::string& news)> keep_waiting = [](const std::string& /*news*/) {
        return Result<>{};
    };
};

// What a tier can do for the services of a Compose file, each of which is one more of its sandboxes.
struct ServiceAbilities {
    bool runs = false;
    bool shares_volumes = false;
    bool splits_limits = false;  // the sandboxes' cores and processes cannot be counted together
};

// A way of making sandboxes. All that a tier stores of a sandbox is beneath its `state` folder.
class Tier {
public:
    Tier() = default;
    Tier(const Tier&) = delete;
    Tier& operator=(const Tier&) = delete;
    virtual ~Tier() = default;

    [[nodiscard]] virtual Isolation isolation() const = 0;
    [[nodiscard]] std::string name() const { return std::string(name_of(isolation())); }

    // The tier's commands, its lines in `berm doctor`, and its part of `berm gc`, which counts the removed layers.
    [[nodiscard]] virtual std::vector<Command> commands() const { return {}; }
    [[nodiscard]] virtual Diagnoses examine(const Host& host, const Settings& settings) const = 0;
    [[nodiscard]] virtual std::size_t clean_up(const Path& /*data*/, bool /*all*/) const { return 0; }

    // Nothing where a sandbox takes its size from this machine.
    [[nodiscard]] virtual std::optional<UsualSize> usual_size() const { return std::nullopt; }
    // The image, for a tier that fetches images by itself.
    [[nodiscard]] virtual Result<std::optional<Image>> remote_image(const std::optional<images::ImageWish>& /*wish*/,
                                                                    const Strings& /*packages*/) const {
        return std::nullopt;
    }
    [[nodiscard]] virtual ServiceAbilities for_services() const { return {}; }
    // The tier in which packages are added to an image.
    [[nodiscard]] virtual const Tier& for_packages() const { return *this; }

    // Says what is missing, and how to get it. `data` is berm's folder.
    [[nodiscard]] virtual Result<> probe(const Path& /*data*/) const { return {}; }
    // Does what is slow in a start, while the user can still be told.
    [[nodiscard]] virtual Result<> prepare(const Plan& /*plan*/) const { return {}; }
    // Fails, with nothing left running, unless every part of the plan holds.
    [[nodiscard]] virtual Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& state,
                                                                 const Starter& starter) const = 0;
    // Ends a sandbox whose supervisor is gone, and returns once nothing in it can write.
    [[nodiscard]] virtual Result<> kill(const Path& state) const = 0;
    // Like kill, for a sandbox whose work is not wanted.
    [[nodiscard]] virtual Result<> abandon(const Path& state) const { return kill(state); }
    // The sandbox may still be running. A copy of a running one's files goes into `scratch`.
    [[nodiscard]] virtual Result<LeftFiles> left_files(const Path& state, const Path& scratch) const = 0;
    // Starts the collector for the sandbox that has this state. The link keeps the collector alive. The collector is a
    // native sandbox, unless the tier overrides this.
    [[nodiscard]] virtual Result<protocol::ExportLink> run_collector(const CollectorRoot& root,
                                                                     const Path& state) const;
    [[nodiscard]] virtual Result<> discard(const Path& state) const = 0;
    // Moves what it can out of the home of a sandbox that has ended, following no link.
    [[nodiscard]] virtual Result<> take_from_home(const Path& state, const std::vector<HomeMove>& moves) const = 0;
    // Moves what a sandbox that has ended wrote into a folder. Its `project` has the project's part, which the caller
    // sorts out. The rest is for a later plan's `workspace.setup`.
    [[nodiscard]] virtual Result<> keep_as_layer(const Plan& plan, const Path& state, const Path& layer) const = 0;
    // Whether a path of the host's system is in the sandbox.
    [[nodiscard]] virtual bool shows_system_path(const Plan& plan, const Path& path) const = 0;
};

}  // namespace berm
