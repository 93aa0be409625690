#pragma once

// A guest that works for the filter. Most run in helper containers, which hold nothing but the guest, and which the
// task can neither see nor name.

#include "helpers/docker/port_tunnel.hpp"
#include "helpers/docker/task_engine.hpp"
#include "protocol/helper_messages.hpp"

namespace berm::docker {

// One thread at a time may use a helper.
class Helper {
public:
    struct Wish {
        const char* role = "";
        Strings capabilities;
        std::string hostname;
        boost::json::object host;  // more of the engine's HostConfig
    };
    // The container ends when the filter does, since its input closes.
    static Result<Helper> start(TaskEngine& engine, Wish wish);
    // With no container, this is the guest in the task's sandbox.
    explicit Helper(gateway::Channel streams, std::string container = {})
        : streams_(std::move(streams)), container_(std::move(container)) {}

    [[nodiscard]] const std::string& container() const { return container_; }

    using Take = std::function<Result<>(protocol::FromHelper&)>;
    Result<> send(const protocol::ToHelper& request);
    // Gives `take` the answers before the last. They are all read, even after `take` has failed.
    Result<> ask(const protocol::ToHelper& request, const Take& take = {});

private:
    Result<protocol::FromHelper> receive();

    gateway::Channel streams_;
    std::string container_;
    OutputFrames output_;
    protocol::FrameReader frames_;
};

}  // namespace berm::docker
