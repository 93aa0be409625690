#pragma once

// Screens what a task asks of a container, an exec or a volume. Each body is written anew from the fields that are
// listed, and any other field must ask for nothing.

#include "base/path.hpp"
#include "helpers/docker/network_bodies.hpp"
#include "protocol/container_messages.hpp"

namespace berm::docker {

constexpr std::string_view owner_label = "berm.owner";
// Programs on the host act on labels, so a task's own get this prefix.
constexpr std::string_view label_prefix = "berm.task.";
// Holds the relay: in a helper, in a build's container, and in one that publishes a port and has no holder.
constexpr const char* relay_folder = "/.berm";

struct PortMapping {
    Port inner{};
    Port asked{};  // 0 for any
    Port open{};   // on the sandbox's loopback, while the container runs
};

struct BindMount {
    Path source;  // in the sandbox
    Path target;
    bool is_read_only = false;
    std::string volume;  // the engine's name for the copy of a folder; empty for a file
};

// The filter restarts containers itself, since the engine would do so even after the task has ended.
struct RestartPolicy {
    std::string name = "no";
    std::int64_t most_tries = 0;
};

struct ContainerWish {
    boost::json::object body;  // for the engine, with no network
    std::vector<PortMapping> ports;
    Strings volumes;  // by the task's names for them
    bool removes_itself = false;
    Attachment attachment;
    std::vector<BindMount> mounts;
    RestartPolicy restart;
    boost::json::object labels;
    boost::json::object exposed;

    // These complete the body.
    void live_in(const std::string& holder, bool is_podman);
    void make_room_for_relay();
    void mount_copies();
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

struct VolumeWish {
    std::string name;
    boost::json::object labels;
};
Result<VolumeWish> screen_volume(const Json& body);

// Podman hands each container its own proxies, which may hold a password, unless these come first.
Strings blank_proxies();

// The engine's name for a container or a volume of the task's.
std::string engines_name(const std::string& owner, std::string_view name);

}  // namespace berm::docker
