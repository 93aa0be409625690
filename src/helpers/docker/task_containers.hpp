#pragma once

// The record of all that a task has in the engine: its containers, execs, volumes and ports.

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>

#include "boundary/network_policy.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/docker/engine.hpp"
#include "helpers/docker/routes.hpp"

namespace berm::docker {

// Sends the supervisor a message, from any thread.
void report(const protocol::FromFilter& message);

struct Container {
    std::string id;
    std::string name;   // the task's name for it
    std::string image;  // as the task named it
    std::vector<PortMapping> ports;
    bool removes_itself = false;
    bool is_running = false;
    bool is_removed = false;
    unsigned starts = 0;
    bool is_starting = false;
    bool is_watched = false;
    unsigned exits = 0;
    std::int64_t status = 0;
};

// Whatever is not on record does not exist for the task, so the engine is only ever given ids that it made for this
// task. Any thread may use the record.
class TaskContainers {
public:
    TaskContainers(const Engine& engine, protocol::SetUpDocker settings, std::string relay_program)
        : engine_(engine), settings_(std::move(settings)), relay_program_(std::move(relay_program)) {}

    [[nodiscard]] const Engine& engine() const { return engine_; }
    [[nodiscard]] const std::string& owner() const { return settings_.owner; }

    // By name, id, or the start of an id.
    Result<Container> find(std::string_view reference);
    // The container and port behind a port of the sandbox's loopback.
    Result<std::pair<std::string, Port>> behind(Port open);

    Result<Json> create(std::string name, const Json& body);
    // Starts or restarts a container, as the call says.
    Result<> start(const Call& call);
    Result<> stop(const Call& call);
    // Returns a function that gives the exit status, or nothing after a second, so that the client is not neglected.
    Result<std::function<std::optional<std::int64_t>()>> prepare_wait(const Call& call);
    Result<> remove(const std::string& id, bool by_force);

    Result<Json> create_exec(const std::string& id, const Json& body);
    Result<std::string> find_exec(const std::string& id);

    Result<> create_volume(const std::string& name);
    Result<> remove_volume(const std::string& name);
    Strings volumes();

    void set_rules(NetworkRules rules);
    std::optional<Grant> grant_for(const Endpoint& registry);
    void take_answer(const protocol::ContainerPort& answer);

    // Removes everything from the engine, and lets nothing more be made.
    Result<> clear();

private:
    using Lock = std::unique_lock<std::mutex>;
    using Held = std::shared_ptr<Container>;

    Result<Held> held(std::string_view reference);
    Result<> make_volume(const std::string& name);
    Result<> open_ports(Container& container, Lock& lock);
    bool open_port(Port port, Lock& lock);
    void close_ports(Container& container);
    void watch(const Held& container);

    const Engine& engine_;
    protocol::SetUpDocker settings_;
    std::string relay_program_;

    std::mutex making_;  // held while the engine makes something, and for good by `clear`
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Held> containers_;
    std::deque<std::string> execs_;
    std::set<std::string> volumes_;
    std::map<Port, std::optional<bool>> ports_;  // with the guest's answer, once it has come
    std::uint16_t ports_tried_ = 0;
};

}  // namespace berm::docker
