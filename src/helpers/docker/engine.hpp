#pragma once

// A client of Docker's API, or Podman's likeness of it.

#include "base/json.hpp"
#include "base/path.hpp"
#include "helpers/gateway/channel.hpp"
#include "helpers/gateway/http.hpp"

namespace berm::docker {

constexpr unsigned switching_protocols = 101;

// A channel that is never cancelled: the filter just ends.
gateway::Channel channel_of(Fd socket);

// Writes one chunk of a body. An empty piece ends the body.
Result<> write_chunk(gateway::Channel& channel, std::string_view piece);

// Each request has a connection of its own, so none can ride on another.
class Engine {
public:
    static Result<Engine> reach(const Path& socket);

    [[nodiscard]] bool is_podman() const { return is_podman_; }

    struct Outgoing {
        std::string method;
        std::string target;
        std::string_view body;
        bool is_archive = false;
        bool is_streamed = false;  // the caller writes the body, in chunks
        bool upgrades = false;
        gateway::Deadline due = gateway::never;
        std::string registry_login;
    };
    [[nodiscard]] Result<gateway::Channel> send(const Outgoing& request) const;
    static Result<gateway::Response> await_head(gateway::Channel& channel, std::string_view method,
                                                gateway::Deadline due = gateway::never);
    // Starts an exec or an attachment, and returns its streams.
    [[nodiscard]] Result<gateway::Channel> open_streams(const std::string& target, std::string_view body = {}) const;
    // An error from the engine has its HTTP status as the code.
    [[nodiscard]] Result<Json> ask(const Outgoing& request) const;

    static Result<Json> read_answer(gateway::Channel& channel, const gateway::Response& head,
                                    gateway::Deadline due = gateway::never);

    // A container that is gone already is no error.
    [[nodiscard]] Result<> remove_container(const std::string& id, bool by_force = true) const;
    // Removes the containers, volumes and images that have this owner's label, and returns once they are gone.
    [[nodiscard]] Result<> clear(const std::string& owner) const;

private:
    Fd folder_;
    std::string name_;
    std::string version_;
    bool is_podman_ = false;
};

}  // namespace berm::docker
