#pragma once

// The engine as one task uses it: under the task's label, with the task's rules, and only until the task ends.

#include <condition_variable>
#include <map>
#include <mutex>

#include "helpers/docker/engine.hpp"
#include "protocol/container_messages.hpp"

namespace berm::docker {

using Lock = std::unique_lock<std::mutex>;

// Sends the supervisor a message, from any thread.
void report(const protocol::FromFilter& message);
// As RFC 3339 writes it.
std::string time_now();

// Any thread may use this.
class TaskEngine : public Engine {
public:
    TaskEngine(Engine engine, protocol::SetUpDocker settings, std::string relay_program)
        : Engine(std::move(engine)),
          settings_(std::move(settings)),
          relay_program_(std::move(relay_program)),
          rules_(settings_.rules) {}

    [[nodiscard]] const protocol::SetUpDocker& settings() const { return settings_; }
    [[nodiscard]] const std::string& owner() const { return settings_.owner; }
    [[nodiscard]] const std::string& relay_program() const { return relay_program_; }
    [[nodiscard]] boost::json::object own_label() const;

    // Like `ask`, for a request that makes something. `end` waits for those under way, and refuses later ones.
    Result<Json> make(const Outgoing& request);
    // The id of an image that holds only the relay.
    Result<std::string> relay_image();

    NetworkRules rules();
    void set_rules(NetworkRules rules);
    // The user's logins for a registry, which the supervisor looks up.
    Json logins_for(const std::string& registry);
    void take_answer(protocol::ImageLogin answer);

    // Removes everything of the task's from the engine.
    Result<> end();

private:
    const protocol::SetUpDocker settings_;
    const std::string relay_program_;

    std::mutex importing_;
    std::string relay_image_;

    std::mutex mutex_;
    std::condition_variable changed_;
    NetworkRules rules_;
    std::map<std::string, std::string> logins_;
    unsigned making_ = 0;
    bool has_ended_ = false;
};

}  // namespace berm::docker
