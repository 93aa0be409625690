#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "protocol/collector_messages.hpp"
#include "protocol/container_messages.hpp"
#include "protocol/machine_messages.hpp"
#include "protocol/pod_messages.hpp"
#include "protocol/report_messages.hpp"
#include "rules/commands/command_rules.hpp"
#include "rules/network.hpp"

// Everything that berm's programs say to each other. One set serves every hop: from the supervisor to a
// terminal, the guest and the gateway. `fields` lists what goes on the wire.
namespace berm::protocol {

constexpr std::uint32_t version = 1;

// One command and its streams. The task's own command is the first.
enum class SessionId : std::uint32_t { main = 0 };
enum class StreamId : std::uint32_t {};
enum class Lane : std::uint8_t { input, output, errors, terminal };
inline constexpr std::array output_lanes{Lane::output, Lane::errors, Lane::terminal};

constexpr StreamId stream_of(SessionId session, Lane lane) {
    return StreamId{(static_cast<std::uint32_t>(session) * 4) + static_cast<std::uint32_t>(lane)};
}
constexpr SessionId session_of(StreamId stream) {
    return SessionId{static_cast<std::uint32_t>(stream) / 4};
}
constexpr Lane lane_of(StreamId stream) {
    return static_cast<Lane>(static_cast<std::uint32_t>(stream) % 4);
}

// Streams from here up each carry a whole export of a running machine's layer...
constexpr StreamId first_live_export{1U << 30U};
// ...and from here up, connections.
constexpr StreamId first_connection{1U << 31U};
constexpr std::size_t most_connections = 1024;

// A sender may be this far ahead of its reader...
constexpr std::uint32_t stream_window = 256 * 1024;
// ...and once more by this much, when a command has ended and its pipes are emptied.
constexpr std::uint32_t final_flush = 1024 * 1024;
constexpr std::uint32_t most_unacknowledged = stream_window + final_flush + 65536;

// Streams, in either direction.
struct Data {
    StreamId stream{};
    std::string bytes;
    BERM_FIELDS(stream, bytes)
};
struct Credit {  // the reader has taken this many bytes
    StreamId stream{};
    std::uint32_t bytes = 0;
    BERM_FIELDS(stream, bytes)
};
struct End {  // the writer has no more
    StreamId stream{};
    bool broken = false;  // a connection was reset, so what came may not be all
    BERM_FIELDS(stream, broken)
};
struct Reset {  // the reader is gone
    StreamId stream{};
    BERM_FIELDS(stream)
};

// Setting the guest up.
constexpr const char* guest_in_box = "/.berm/guest";
struct Hello {  // the first message of a guest, and of a terminal
    std::uint32_t speaks = version;
    BERM_FIELDS(speaks)
};
struct Configure {
    Strings readable;
    Strings writable;
    std::vector<Port> host_ports;
    std::vector<Port> shared_ports;    // routes will need them, so the command's own servers must share them
    bool has_hatch = false;            // on standard output
    std::uint32_t most_processes = 0;  // 0 where the tier holds that itself
    std::uint64_t largest_file = 0;
    bool mend_renames = false;
    bool fixed_cores = false;
    bool user_namespaces = false;
    bool judge_commands = false;
    CommandRules commands;
    Strings services;
    bool services_may_fail = false;
    Strings decoys;
    std::string watched_folder;  // for FilesRead
    bool is_machine = false;
    bool as_root = false;
    bool pretends_root = false;
    bool has_docker = false;
    FirstSteps first_steps;
    ReportSearch reports;
    BERM_FIELDS(readable, writable, host_ports, shared_ports, has_hatch, most_processes, largest_file, mend_renames,
                fixed_cores, user_namespaces, judge_commands, commands, services, services_may_fail, decoys,
                watched_folder, is_machine, as_root, pretends_root, has_docker, first_steps, reports)
};
struct Ready {
    std::uint32_t landlock_abi = 0;  // 0 where the kernel has none
    bool traces = false;             // it has no seccomp notification, so ptrace shows it each exec
    BERM_FIELDS(landlock_abi, traces)
};
struct Failed {
    std::string reason;
    BERM_FIELDS(reason)
};

// Commands.
enum class Wire : std::uint8_t { pipe, terminal, with_output, nothing };
struct WindowSize {
    std::uint16_t rows = 24;
    std::uint16_t columns = 80;
    BERM_FIELDS(rows, columns)
};
struct Wiring {
    Wire input = Wire::pipe;
    Wire output = Wire::pipe;
    Wire errors = Wire::pipe;
    WindowSize size;
    std::string terminal_modes;  // a termios, or empty for the defaults
    BERM_FIELDS(input, output, errors, size, terminal_modes)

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
    BERM_FIELDS(session, command, environment, directory, wiring)
};
struct Signal {
    SessionId session{};
    std::uint8_t number = 0;
    BERM_FIELDS(session, number)
};
struct Resize {
    SessionId session{};
    WindowSize size;
    BERM_FIELDS(session, size)
};
struct Stop {  // ends the task, by this signal first
    std::uint8_t signal = 0;
    BERM_FIELDS(signal)
};
struct Suspended {
    SessionId session{};
    BERM_FIELDS(session)
};
struct Exited {  // follows the last of the command's output
    SessionId session{};
    std::uint8_t status = 0;
    BERM_FIELDS(session, status)
};

// Command rules. The guest applies them, and the host answers their questions.
struct CommandRefused {
    std::string command;
    std::string why;
    BERM_FIELDS(command, why)
};
struct CommandWaits {
    std::uint32_t id = 0;
    std::string command;
    std::string why;
    std::string pattern;
    BERM_FIELDS(id, command, why, pattern)
};
struct CommandGone {
    std::uint32_t id = 0;
    BERM_FIELDS(id)
};
struct CommandAnswer {
    std::uint32_t id = 0;
    std::string refusal;  // empty for yes
    BERM_FIELDS(id, refusal)
};

struct DecoyOpened {
    std::uint32_t index = 0;  // in Configure's list
    BERM_FIELDS(index)
};

struct FilesRead {  // just before the command's end. The empty path stands for all
    Strings paths;
    BERM_FIELDS(paths)
};

// The network. The guest asks, and the host decides.
struct Connect {  // from the host, it is for a published port
    StreamId stream{};
    Endpoint destination;
    BERM_FIELDS(stream, destination)
};
struct Lookup {
    std::string name;
    BERM_FIELDS(name)
};
struct Route {  // listen for this host on these ports; none means that it does not exist
    std::string host;
    std::vector<Port> ports;
    bool in_question = false;  // its connections wait for the next Route
    BERM_FIELDS(host, ports, in_question)
};
// Every route has these too, so that an attempt on one is refused with a word in the log.
inline constexpr std::array commonly_tried_ports{Port{22}, http_port, https_port};
constexpr std::size_t most_names = 1024;
struct Clash {  // a route could not be opened
    Endpoint destination;
    bool out_of_names = false;  // if not, the command holds the port
    BERM_FIELDS(destination, out_of_names)
};

// Between the supervisor and the gateway. Stop asks it to finish.
struct SetUpGateway {
    GatewayPlan plan;
    BERM_FIELDS(plan)
};
struct GatewayReady {
    std::string authority;
    BERM_FIELDS(authority)
};
// Its end waits for this, since a refresh token that was used and not stored is a lost login.
constexpr std::chrono::seconds renewal_patience{20};
struct ExamineModel {  // answered by ModelFacts
    bool speed = false;
    BERM_FIELDS(speed)
};
struct ModelFacts {
    Strings models;
    std::string model;
    std::uint32_t context = 0;  // 0 where that is not known
    std::uint32_t tokens_a_second = 0;
    BERM_FIELDS(models, model, context, tokens_a_second)
};
struct NewRules {
    NetworkRules rules;
    BERM_FIELDS(rules)
};
struct Decided {
    std::string subject;
    bool allowed = false;
    std::string reason;   // why it was refused, or why it failed all the same
    std::string remedy;   // the option that would allow it
    std::string request;  // in a form that can be sent again, where the gateway was told to record
    BERM_FIELDS(subject, allowed, reason, remedy, request)
};

// Reading a kept layer. Each path asked for is answered in order, and closed by Done.
constexpr const char* exported_layer = "/layer";
constexpr const char* live_layer = "/.berm/layer";
struct OpenLayer {  // of a running machine, whose disk no other can read
    StreamId stream{};
    BERM_FIELDS(stream)
};
struct ListFolders {
    Strings paths;
    BERM_FIELDS(paths)
};
struct ReadFiles {
    Strings paths;
    BERM_FIELDS(paths)
};
enum class EntryKind : std::uint8_t { deleted, file, executable, link, folder, replaced_folder };
struct Entry {
    std::string name;
    EntryKind kind{};
    std::uint64_t size = 0;
    std::int64_t modified = 0;  // nanoseconds since 1970
    std::uint16_t mode = 0;
    BERM_FIELDS(name, kind, size, modified, mode)
};
struct Entries {
    std::vector<Entry> entries;
    BERM_FIELDS(entries)
};
struct Content {
    std::string bytes;
    BERM_FIELDS(bytes)
};
enum class Outcome : std::uint8_t { complete, missing, unreadable };
struct Done {
    Outcome outcome{};
    BERM_FIELDS(outcome)
};

// A message's place in this list is its tag on the wire: add at the end.
using Message = std::variant<Hello, Failed, Data, Credit, End, Reset, Configure, Ready, Spawn, Signal, Resize, Stop,
                             Suspended, Exited, Connect, ListFolders, ReadFiles, Entries, Content, Done, Attach, Detach,
                             Started, Finished, Lookup, Route, Clash, SetUpGateway, GatewayReady, NewRules, Decided,
                             Notice, ChangeNetwork, CommandRefused, CommandWaits, CommandGone, CommandAnswer, Questions,
                             Reply, Inspect, Status, ExamineModel, ModelFacts, DecoyOpened, FilesRead, RunProgram,
                             ProgramEnded, Boot, MachineUse, OpenLayer, SetUpDocker, ContainerPort, Put, FillPod, Tree,
                             TakeCheckpoint, CheckpointTaken, Delivered, ReportPiece, OpenRepository, RepositoryState,
                             CommitFiles, PathNotes, FilesCommitted, ListHeld, HeldCommits, PackCommits>;

// For std::visit.
template <class... Handlers>
struct Cases : Handlers... {
    using Handlers::operator()...;
};
template <class... Handlers>
Cases(Handlers...) -> Cases<Handlers...>;

}  // namespace berm::protocol
