#pragma once

#include "base/process.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "engine/claim.hpp"
#include "tiers/oci/container.hpp"
#include "tiers/oci/docker_client.hpp"

namespace berm::oci {

struct DockerSpec {
    const confine::Root& root;
    Path data;
    confine::State state;
    confine::Owner user;
    Strings options;  // for `docker run`, beyond those that every container gets
    Strings command;
};

// A container whose process 1 is a guest that has said Hello. It ends with this object, and with this process, since
// the guest then finds its stream closed.
class DockerContainer {
public:
    static Result<std::unique_ptr<DockerContainer>> start(const DockerClient& docker, const DockerSpec& spec);
    // Ends the container that a state folder names, if it is left, and makes that folder fit to be removed.
    static Result<> end_recorded(const confine::State& state);

    DockerContainer(confine::State state, engine::Claim claim, EngineLog log)
        : state_(std::move(state)), claim_(std::move(claim)), log_(std::move(log)) {}
    DockerContainer(const DockerContainer&) = delete;
    DockerContainer& operator=(const DockerContainer&) = delete;
    ~DockerContainer();

    protocol::GuestLink& guest() { return *guest_; }
    [[nodiscard]] std::string name() const { return claim_.owner(); }
    [[nodiscard]] const EngineLog& log() const { return log_; }

private:
    Result<> launch(const Invocation& invocation);
    // True if the client ended by itself, and so the container is gone.
    bool hang_up();

    confine::State state_;
    engine::Claim claim_;
    EngineLog log_;
    std::optional<Child> client_;
    std::unique_ptr<protocol::GuestLink> guest_;
};

}  // namespace berm::oci
