#pragma once

// Screens what a task asks of a container, an exec or a volume. Each body is written anew from the fields that are
// listed, and any other field must ask for nothing.

#include "base/json.hpp"
#include "protocol/container_messages.hpp"

namespace berm::docker {

constexpr std::string_view owner_label = "berm.owner";
// Programs on the host act on labels, so a task's own get this prefix.
constexpr std::string_view label_prefix = "berm.task.";
// The volume that holds the relay, in each container that publishes a port.
constexpr const char* relay_folder = "/.berm";

struct PortMapping {
    Port inner{};
    Port asked{};  // 0 for any
    Port open{};   // on the sandbox's loopback, while the container runs
};

struct ContainerWish {
    boost::json::object body;  // for the engine
    std::vector<PortMapping> ports;
    Strings volumes;  // by the task's names for them
    bool removes_itself = false;
};

struct Surroundings {
    const protocol::SetUpDocker& settings;
    bool is_podman = false;
    // These give the engine's account of an image, and the id of one of the task's containers.
    std::function<Result<Json>(const std::string&)> inspect_image;
    std::function<Result<std::string>(const std::string&)> own_container;
};

Result<ContainerWish> screen_container(const Json& body, const Surroundings& around);
Result<Json> screen_exec(const Json& body);
Result<Json> screen_exec_start(const Json& body);
// Gives the volume's name, which may be empty.
Result<std::string> screen_volume(const Json& body);

// The filters of a request to list containers.
struct Filters {
    std::string for_engine;
    Strings names;  // the engine knows the containers by other names

    // A pattern is a part of the name, and may have '^' and '$'.
    [[nodiscard]] bool takes(const std::string& name) const;
};
Result<Filters> screen_filters(const std::string& filters, const std::string& owner);

// The engine's name for a container or a volume of the task's.
std::string engines_name(const std::string& owner, std::string_view name);

}  // namespace berm::docker
