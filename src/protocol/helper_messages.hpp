#pragma once

// The hop between berm-docker and the guests that work for it: those in berm's helper containers, and one in the task's
// sandbox. Each request gets Done or Failed as its last answer.

#include "base/path.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "protocol/link.hpp"

namespace berm::protocol {

// The guest's first argument in one of the task's containers, and where a helper has the copy of a shared folder.
constexpr const char* container_role = "container";
constexpr const char* copy_in_helper = "/copy";
// The guest in the sandbox asks the filter's socket for this, and then waits for requests.
constexpr const char* sandbox_helper_route = "/berm/sandbox";

// For the switch, which has a bridge for each network. A bridge is made at its first use.
struct JoinBridge {
    std::string link;
    std::string bridge;
};
// For the holder of a container's network. The link's other end appears in the switch.
struct AddLink {
    std::string inner;
    std::string outer;
    std::uint32_t address = 0;
    std::uint8_t prefix = 0;
};
struct RemoveLink {
    std::string name;
};
struct NamedAddress {
    std::string name;
    std::uint32_t address = 0;

    bool operator==(const NamedAddress&) const = default;
};
struct KnownNames {
    std::vector<NamedAddress> peers;
    std::string hosts_file;
    std::vector<Port> gateway_ports;  // a build's: any other name leads to the gateway, on these

    bool operator==(const KnownNames&) const = default;
};

// Chooses the path that later requests are about. The answer is a SharedFile: a file whole, or a folder's own entry.
struct OpenShared {
    Path path;
    bool is_new = false;  // the other side has nothing of it yet
};
// Asks for a SharedFile for whatever has changed since the last time.
struct SendChanges {};
// As a request, a run of these ends with Done.
struct SharedFile {
    Path path;
    std::uint32_t mode = 0;  // 0 for what has been removed
    std::uint32_t user = 0;
    std::uint32_t group = 0;
    std::int64_t modified = 0;
    std::string bytes;  // a piece of a file, or a link's target
    bool has_more = false;
};

// Asks the sandbox which authorities it trusts beyond the system's, and is the answer too.
struct TaskAuthorities {
    std::string bundle;
    Strings variables;  // those that name the bundle
};

using ToHelper = std::variant<Done, JoinBridge, AddLink, RemoveLink, KnownNames, OpenShared, SendChanges, SharedFile,
                              TaskAuthorities>;
using FromHelper = std::variant<Done, Failed, SharedFile, TaskAuthorities>;
using HelperLink = Link<FromHelper, ToHelper>;

}  // namespace berm::protocol
