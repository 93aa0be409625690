#pragma once

// The hops of a virtual machine: to the guest that runs its monitor, and to its kernel's first process.

#include "protocol/guest_messages.hpp"

namespace berm::protocol {

// To a ProgramRunner: berm-guest as process 1 of a native sandbox, where it runs a monitor or a tool for the host.
struct RunProgram {
    Strings command;
    // A monitor's stream comes back through the gateway socket. The monitor's own end is descriptor 3, unless the
    // monitor dials `socket`.
    bool is_monitor = false;
    std::string socket;
    // A monitor's descriptor 4 can be a socket for commands, whose other end follows the stream, or a file to read.
    bool has_control = false;
    std::string input;
};
struct ProgramEnded {  // a Stop ends the program at once
    std::uint8_t status = 0;
    std::string last_output;
};
// How long a machine has to write out its work, once its host is gone.
constexpr std::chrono::seconds machine_grace{20};

// The guest program's name as a kernel starts it.
constexpr const char* machine_init = "/berm-machine";
// The folders of a machine's kernel modules. Neither set needs the other, so they load side by side.
constexpr const char* device_modules = "/device-modules";
constexpr const char* file_system_modules = "/file-system-modules";
constexpr std::uint32_t machine_vsock_port = 1024;
// Where a machine mounts the host's share and its own disk, outside its command's root.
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
};

// The answer to a machine's Hello. A guest then starts in it, and says Hello again. A machine may be saved after its
// Hello, so it repeats that when it is sent Ready.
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
    // If the host sends this secret once the guest has ended, an exporter starts, with these mounts. It is no frame,
    // since the guest may have ended in the middle of one.
    std::string export_mark;
    std::vector<GuestMount> export_mounts;
};

using ToRunner = std::variant<Configure, RunProgram, Stop>;
using FromRunner = std::variant<Hello, Failed, Ready, ProgramEnded>;
using RunnerLink = Link<ToRunner, FromRunner>;

using ToMachine = std::variant<Boot, Ready>;
using FromMachine = std::variant<Hello, Failed>;
using BootLink = Link<ToMachine, FromMachine>;

}  // namespace berm::protocol
