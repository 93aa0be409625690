#pragma once

#include "base/process.hpp"
#include "confine/namespaces.hpp"
#include "protocol/link.hpp"
#include "tiers/oci/claim.hpp"
#include "tiers/oci/container.hpp"
#include "tiers/oci/docker_client.hpp"

namespace berm::oci {

struct DockerSpec {
    const native::Root& root;
    Path data;
    native::State state;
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
    static Result<> end_recorded(const native::State& state);

    DockerContainer(native::State state, Claim claim, EngineLog log)
        : state_(std::move(state)), claim_(std::move(claim)), log_(std::move(log)) {}
    DockerContainer(const DockerContainer&) = delete;
    DockerContainer& operator=(const DockerContainer&) = delete;
    ~DockerContainer();

    protocol::Link& guest() { return *guest_; }
    [[nodiscard]] std::string name() const { return claim_.owner(); }
    [[nodiscard]] const EngineLog& log() const { return log_; }

private:
    Result<> launch(const Invocation& invocation);
    // True if the client ended by itself, and so the container is gone.
    bool hang_up();

    native::State state_;
    Claim claim_;
    EngineLog log_;
    std::optional<Child> client_;
    std::unique_ptr<protocol::Link> guest_;
};

}  // namespace berm::oci
