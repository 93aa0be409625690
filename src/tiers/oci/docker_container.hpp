#pragma once

// Starts and ends one Docker container, through the `docker` program.

#include "base/process.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "engine/claim.hpp"
#include "tiers/oci/container.hpp"

namespace berm::oci {

// The `docker` program, held to the daemon at one socket and to none of the user's settings, which may name a proxy
// with its password.
class DockerClient {
public:
    static Result<DockerClient> find();
    explicit DockerClient(Path socket);

    [[nodiscard]] const Path& socket() const { return socket_; }
    [[nodiscard]] Invocation call(const Strings& arguments) const;
    // Returns the program's output.
    [[nodiscard]] Result<std::string> run(const Strings& arguments, std::string_view input = {}) const;

private:
    Path program_;
    Path socket_;
};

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
    // Ends the container that a state folder names, if it still runs, and makes that folder removable.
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
