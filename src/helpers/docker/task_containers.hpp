#pragma once

// The record of a task's containers and execs, and each container's life from its making to its removal.

#include "helpers/docker/container.hpp"
#include "helpers/docker/published_ports.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/shared_paths.hpp"
#include "helpers/docker/task_events.hpp"
#include "helpers/docker/task_images.hpp"
#include "helpers/docker/task_networks.hpp"
#include "helpers/docker/task_volumes.hpp"

namespace berm::docker {

// Whatever is not on record does not exist for the task, so the engine is only ever given ids that it made for this
// task. Any thread may use the record.
class TaskContainers {
public:
    struct Parts {
        TaskEngine& engine;
        TaskImages& images;
        TaskNetworks& networks;
        TaskVolumes& volumes;
        SharedPaths& shared;
        TaskEvents& events;
    };
    explicit TaskContainers(Parts parts) : own_(parts) {}

    // By name, id, or the start of an id.
    Result<Container> find(std::string_view reference);
    // The newest comes first.
    std::vector<Container> all();
    // The engine's account of a container.
    Result<Json> inspect(const std::string& id);
    Result<PortPlace> behind(Port open);

    Result<Json> create(std::string name, const Json& body);
    Result<> rename(const std::string& reference, std::string name);
    // Starts or restarts a container, as the call says.
    Result<> start(const Call& call);
    // Stops or signals it.
    Result<> stop(const Call& call);
    // Returns a function that gives the exit status, or nothing after a second, so that the client is not neglected.
    Result<std::function<std::optional<std::int64_t>()>> prepare_wait(const Call& call);
    Result<> remove(const std::string& id, bool by_force);

    Result<Json> create_exec(const Container& container, const Json& body);
    // Gives the exec's container.
    Result<Container> find_exec(const std::string& id);

    void take_answer(const protocol::ContainerPort& answer);

private:
    using Held = std::shared_ptr<Container>;

    Result<Held> held(std::string_view reference);
    Result<> find_network(Container& container);
    Result<Json> make(Container& container);
    Result<> run(const Held& container, const std::string& target);
    std::int64_t await_exit(const Held& container);
    void watch(const Held& container);
    void restart_by_policy(const Held& container, Lock& lock);
    Result<> tell_network(const Held& container);
    void tell(const char* action, const Container& container);

    Parts own_;
    std::mutex mutex_;
    std::mutex telling_;  // so that the networks hear of a container's changes in their order
    std::condition_variable changed_;
    std::vector<Held> containers_;
    std::size_t being_made_ = 0;
    std::deque<std::pair<std::string, std::string>> execs_;  // each with its container
    PublishedPorts ports_;
};

}  // namespace berm::docker
