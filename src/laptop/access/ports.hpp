#pragma once

// The part of a call that listens on the laptop's loopback for the ports of tasks. It listens only on a port that the
// user has named or accepted for that task, now or in an earlier call.

#include "laptop/access/remembered.hpp"
#include "laptop/call.hpp"
#include "protocol/connections.hpp"

namespace berm::laptop {

class Ports : public CallPart {
public:
    explicit Ports(Call& call);

    Result<> prepare() override;
    Result<bool> handle(protocol::FromRig& /*message*/) override { return false; }
    Result<bool> handle_at_once(protocol::FromRig& message) override;
    Result<int> finish(Result<int> outcome) override;

    // Those that a task has published, and that the user has not named here.
    [[nodiscard]] std::vector<PublishedPort> unnamed(const std::string& task) const;
    // For a port that the user has accepted.
    Result<> accept(const std::string& task, PublishedPort port);

private:
    struct Open {
        std::string task;  // empty for the tasks of this call
        PublishedPort port;
        std::unique_ptr<protocol::Listeners> listeners;
        bool lasts = false;  // for the whole call, and not just while the rig lists it
    };
    Result<> listen(const std::string& task, PublishedPort port, bool lasts);
    Result<> remember(const Strings& tasks, Port outer) const;
    Result<> listen_for_login();
    Result<> follow(protocol::PortsPublished published);

    Call& call_;
    Remembered named_;  // "PORT TASK"
    protocol::Streams streams_;
    protocol::Connections connections_;
    std::map<Port, Open> open_;
    std::vector<Port> typed_;
    protocol::PortsPublished published_;
    std::vector<protocol::TaskPort> unnamed_;
    std::set<Port> found_taken_;
};

}  // namespace berm::laptop
