#pragma once

#include "base/fields.hpp"
#include "protocol/terminal_messages.hpp"

// What the VM tiers add.
namespace berm::protocol {

// To a keeper: the guest program as process 1 of a native sandbox, where it runs a monitor or a tool for the host.
struct RunProgram {
    Strings command;
    // A monitor's stream comes back through the hatch. Its own end is descriptor 3, unless it dials this socket.
    bool is_monitor = false;
    std::string socket;
    BERM_FIELDS(command, is_monitor, socket)
};
struct ProgramEnded {  // Stop brings this on at once
    std::uint8_t status = 0;
    std::string last_output;
    BERM_FIELDS(status, last_output)
};
// What a machine gets to write out its work, once its host is gone.
constexpr std::chrono::seconds machine_grace{20};

// The guest program's name as a kernel starts it.
constexpr const char* machine_init = "/berm-machine";
// The folders of its kernel modules. Neither needs the other's, so they load side by side.
constexpr const char* device_modules = "/device-modules";
constexpr const char* file_system_modules = "/file-system-modules";
constexpr std::uint32_t machine_vsock_port = 1024;
// Where a machine has these, outside its command's root.
constexpr const char* machine_share = "/host";
constexpr const char* machine_disk = "/disk";

// A confine::Mount, as far as a machine needs one.
struct GuestMount {
    enum class Kind : std::uint8_t { link, file, bind, freeze, tmpfs, proc, terminals, overlay };
    std::string target;
    Kind kind{};
    std::string source;  // a path, a link's text, a tmpfs's options, or lower layers with ':' between
    std::uint8_t access = 0;
    std::string upper;
    std::string work;
    bool optional = false;
    BERM_FIELDS(target, kind, source, access, upper, work, optional)
};

// The answer to a machine's Hello. A guest then starts in it, and says Hello again.
struct Boot {
    enum class Role : std::uint8_t { user, root, exporter };
    Role role{};
    bool has_share = false;
    std::uint32_t images = 0;
    std::vector<GuestMount> mounts;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::uint32_t umask = 0;
    std::uint32_t most_processes = 0;
    std::uint64_t most_unwritten = 0;  // bytes
    Strings addresses;
    std::int64_t nanoseconds = 0;  // since 1970
    std::string entropy;
    BERM_FIELDS(role, has_share, images, mounts, uid, gid, umask, most_processes, most_unwritten, addresses,
                nanoseconds, entropy)
};

struct MachineUse {  // every second, and before the command's end
    ResourceUse use;
    std::uint64_t memory_kills = 0;
    bool disk_is_full = false;
    bool disk_has_failed = false;
    BERM_FIELDS(use, memory_kills, disk_is_full, disk_has_failed)
};

}  // namespace berm::protocol
