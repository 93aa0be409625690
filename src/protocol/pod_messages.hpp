#pragma once

// The hops of a pod: bringing its files in, taking checkpoints out, and the stream that survives breaks.

#include "protocol/link.hpp"

namespace berm::protocol {

// Where the guest image has its program. That program only fills the volume; the guest in the volume does the rest.
constexpr const char* guest_in_image = "/berm-guest";
// The pod's volume, as berm's own containers see it, and the folders in it.
constexpr const char* pod_volume = "/work";
constexpr const char* pod_project = "changes";
constexpr const char* pod_home = "home";
constexpr const char* pod_share_prefix = "share";  // a number follows, as in a native sandbox's state
inline constexpr std::array pod_temporary_folders{"tmp", "var-tmp"};
constexpr const char* pod_guest = "berm/guest";
constexpr const char* pod_layer_cache = "/cache";

// One entry of a tree on its way in or out. Content follows for the rest of a large file, and Done ends the tree.
struct Put {
    enum class Kind : std::uint8_t {
        file,
        link,
        folder,      // merges with a folder that is there
        new_folder,  // replaces what is there, and hides the layers
        removed,
        whiteout,  // removed, though the layers have the path
    };
    std::string path;
    Kind kind{};
    std::uint16_t mode = 0;
    std::int64_t modified = 0;  // nanoseconds since 1970
    std::string bytes;
};

// To the first container. Trees follow, and then Stop.
struct FillPod {
    std::uint32_t uid = 0;
    Strings addresses;
};
struct Tree {
    std::string place;  // in the volume
    // The SHA-256 of a tree that never changes. Given an id, the pod answers with Done whether it has the tree.
    std::string id;
};

struct CheckpointScope {
    Strings roots;
    std::uint64_t most_bytes = 0;  // of all files that differ from the start
    bool has_caches = false;       // new folders of dependencies and build output
};
// Answered by a tree of what changed, and CheckpointTaken.
struct TakeCheckpoint {
    std::string since;  // the name of the host's last checkpoint; empty for the start
    std::string name;
    CheckpointScope scope;
    bool is_last = false;  // the task is ended first
};
struct CheckpointTaken {
    Strings left_out;  // the first few
};

// On a resumable stream: how much of the stream has reached its reader. It is the first message each way, and the
// heartbeat.
struct Delivered {
    std::uint64_t bytes = 0;
};

using TreeMessage = std::variant<Put, Content, Done>;

using ToFiller = std::variant<FillPod, Tree, Put, Content, Done, Stop>;
using FromFiller = std::variant<Hello, Failed, Done, Ready>;
using FillLink = Link<ToFiller, FromFiller>;

using ToSidecar = std::variant<TakeCheckpoint, Stop>;
using FromSidecar = std::variant<Hello, Failed, Put, Content, Done, CheckpointTaken>;
using CheckpointLink = Link<ToSidecar, FromSidecar>;

using Resumed = std::variant<Delivered, Data, End>;
using ResumedLink = Link<Resumed, Resumed>;

}  // namespace berm::protocol
