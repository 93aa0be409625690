#pragma once

// The hop between a supervisor and its guest. What the guest says is a claim, and unlocks nothing outside.

#include "protocol/collector_messages.hpp"
#include "protocol/command_rules.hpp"
#include "protocol/report_messages.hpp"
#include "protocol/service_messages.hpp"

namespace berm::protocol {

// Steps that a container engine cannot be told to take, so the guest takes them before anything else.
struct FirstSteps {
    bool in_container = false;
    bool in_pod = false;
    std::uint32_t umask = 0;
    // The engine has one user, 0. The guest gives the loopback its addresses, becomes this user in a namespace of its
    // own, and gives up the two capabilities that this took.
    bool maps_user = false;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    Strings addresses;
};

// Setting the guest up.
constexpr const char* guest_in_box = "/.berm/guest";
struct Configure {
    Strings readable;
    Strings writable;
    std::vector<Port> host_ports;
    std::vector<Port> shared_ports;    // routes will need them, so the command's own servers must share them
    bool has_gateway_socket = false;   // on standard output
    std::uint32_t most_processes = 0;  // 0 where the tier limits processes itself
    std::uint64_t largest_file = 0;
    bool mend_renames = false;
    bool fixed_cores = false;
    bool user_namespaces = false;
    bool judge_commands = false;
    bool watches_ports = false;  // for PortsInside
    CommandRules commands;
    Strings services;
    bool services_may_fail = false;
    Strings start_commands;
    Strings decoys;
    std::string watched_folder;  // for FilesRead
    bool is_machine = false;
    bool as_root = false;
    bool pretends_root = false;
    bool mounts_for_builder = false;
    bool has_docker = false;
    FirstSteps first_steps;
    ReportSearch reports;
    Company company;
};

// Commands.
enum class Wire : std::uint8_t { pipe, terminal, with_output, nothing };
struct WindowSize {
    std::uint16_t rows = 24;
    std::uint16_t columns = 80;
};
struct Wiring {
    Wire input = Wire::pipe;
    Wire output = Wire::pipe;
    Wire errors = Wire::pipe;
    WindowSize size;
    std::string terminal_modes;  // a termios, or empty for the defaults

    [[nodiscard]] bool is_interactive() const { return input == Wire::terminal && output == Wire::terminal; }
    [[nodiscard]] bool has_terminal() const {
        return input == Wire::terminal || output == Wire::terminal || errors == Wire::terminal;
    }
};
struct Spawn {
    SessionId session{};
    Strings command;
    Strings environment;
    std::string directory;
    Wiring wiring;
};
struct Signal {
    SessionId session{};
    std::uint8_t number = 0;
};
struct Resize {
    SessionId session{};
    WindowSize size;
};
struct Suspended {
    SessionId session{};
};
struct Exited {  // follows the last of the command's output
    SessionId session{};
    std::uint8_t status = 0;
};

// Command rules. The guest applies them, and the host answers their questions.
struct CommandRefused {
    std::string command;
    std::string why;
};
struct HooksSkipped {
    std::string command;
};
struct CommandWaits {
    std::uint32_t id = 0;
    std::string command;
    std::string why;
    std::string pattern;
    std::vector<Endpoint> destinations;  // of a git push, where they are known
};
struct CommandGone {
    std::uint32_t id = 0;
};
struct CommandAnswer {
    std::uint32_t id = 0;
    std::string refusal;  // empty for yes
};

struct BrowserStarted {  // with its own sandbox, which cannot work without user namespaces
    std::string program;
};

struct DecoyOpened {
    std::uint32_t index = 0;  // in Configure's list
};

struct FilesRead {  // just before the command's end. The empty path stands for all
    Strings paths;
};

struct Lookup {
    std::string name;
};
struct Route {  // listen for this host on these ports; no ports means that the host does not exist
    std::string host;
    std::vector<Port> ports;
    bool in_question = false;  // its connections wait for the next Route
};
// Every route has these ports too, so that an attempt on one is refused with a word in the log.
inline constexpr std::array commonly_tried_ports{Port{22}, http_port, https_port};
constexpr std::size_t most_names = 1024;
struct Clash {  // a route could not be opened
    Endpoint destination;
    bool out_of_names = false;  // if not, the command holds the port
};

constexpr std::size_t most_reported_ports = 64;
struct PortsInside {            // whenever it changes
    std::vector<Port> served;   // by the task's own servers that have been up for a while
    std::vector<Port> refused;  // tried on localhost, where no server has had them

    bool operator==(const PortsInside&) const = default;
};

// From berm-docker, for the guest's loopback. The guest answers an opening with a ContainerPort that says how it went.
struct ContainerPort {
    Port port{};
    bool is_open = false;
};

// Machines and pods.
struct ResourceUse {
    std::uint64_t cpu_milliseconds = 0;
    std::uint64_t memory = 0;
    std::uint64_t disk = 0;
    std::uint32_t processes = 0;
};
struct MachineUse {  // every second, and before the command's end
    ResourceUse use;
    std::uint64_t memory_kills = 0;
    bool disk_is_full = false;
    bool disk_has_failed = false;
};
struct OpenLayer {  // of a running machine, whose disk only that machine can read
    StreamId stream{};
};

using ToGuest = std::variant<Configure, Spawn, Signal, Resize, Stop, Data, Credit, End, Reset, Connect, Route,
                             CommandAnswer, ContainerPort, OpenLayer, Peer, ServiceOutput>;
using FromGuest = std::variant<Hello, Failed, Ready, Data, Credit, End, Reset, Suspended, Exited, Connect, Lookup,
                               Clash, CommandRefused, CommandWaits, CommandGone, DecoyOpened, FilesRead, ReportPiece,
                               ContainerPort, MachineUse, PortsInside, BrowserStarted, HooksSkipped, Listening>;
using GuestLink = Link<ToGuest, FromGuest>;
// The guest's end of that link.
using HostLink = GuestLink::Peer;

}  // namespace berm::protocol
