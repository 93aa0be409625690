#pragma once

// The Plan: everything that decides what one sandbox is. A tier builds what the Plan says, and nothing more.

#include "base/exit_status.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "boundary/kernel/mounting.hpp"
#include "protocol/command_rules.hpp"
#include "protocol/image_config.hpp"
#include "protocol/network_rules.hpp"
#include "protocol/service_messages.hpp"

namespace berm {

struct Limits {
    std::optional<Millicores> cpus;
    Bytes memory;
    std::uint32_t pids = 0;
    Bytes disk;
    std::optional<Bytes> io_per_second;
    std::optional<std::chrono::milliseconds> timeout;
    std::optional<std::chrono::milliseconds> round_timeout;  // its clock stops while the model is out of reach
};

struct ReplacedFile {
    Path path;
    SharedText content = shared("");
};

// A file or folder of the host, shown copy-on-write.
struct Share {
    Path source;
    Path target;
    std::vector<Path> hidden;   // relative to the source
    bool personal = false;      // the user's own, so readable inside as it is to them
    bool required = false;      // asked for by name, so failing to show it is an error
    bool is_program = false;    // one file, read-only, since it may be too large to copy
    bool is_system = false;     // a top folder of the image
    std::vector<Path> beneath;  // more layers of the source
    Path kept;                  // what the task's earlier sandboxes left there, if not among the workspace's kept files
    // A service's volume is no overlay. It is a plain folder in the sandbox's state, or in another service's.
    enum class Form : std::uint8_t { overlay, copy, borrowed };
    Form form = Form::overlay;
    bool is_read_only = false;
};

// An image, which takes the place of the host's system.
struct Image {
    std::string name;
    std::vector<Path> layers;  // unpacked, topmost first
    ImageConfig config;
    // These are a devcontainer's.
    std::string user;        // empty for root
    std::vector<Path> home;  // the layers of that user's home, topmost first
    Strings refused;         // features that would open the host

    // Only the cluster has the image, so nothing of its content is known.
    [[nodiscard]] bool is_remote() const { return layers.empty(); }
};

constexpr const char* usual_path_of_images = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// What is wanted of a sandbox's files once it has ended.
enum class Keeps : std::uint8_t { nothing, project, project_and_home };

// An image's top folder of this name is not shown.
inline bool is_made_by_sandbox(std::string_view name) {
    return contains(split("dev proc sys run tmp .berm", ' '), name);
}

// The project as a task first sees it.
struct WorkspacePlan {
    std::vector<Path> layers;        // read-only, topmost first
    std::vector<PlannedFile> seeds;  // what the throwaway layer starts with, relative to the project
    // The history that the task's git directories borrow: each source, read-only, at its target. In the overlay, git's
    // habit of touching a pack would copy it up whole.
    std::vector<std::pair<Path, Path>> object_stores;
    std::vector<Path> frozen;  // files and folders that cannot be written, relative to the project
    Path setup;                // a folder with what the setup command wrote outside the project
    Path kept;  // what the task's earlier sandboxes wrote that is not on its branch; never for setup or a clean room
};

struct HomeMove {
    Path outside;
    Path in_home;
};

// How the user is asked.
struct Asking {
    std::chrono::milliseconds timeout{};  // with none, the answer is no at once
    bool about_hosts = false;
    bool about_ports = false;      // the guest reports its servers, and the local ports that it tried in vain
    bool is_conversation = false;  // an agent or a shell takes turns with the user
    Strings unasked;  // hosts and routes that the agent tries by itself: never a question, nor in the summary
    std::optional<std::string> notify;  // a shell command; the desktop's notifier by default
    std::string search_path;            // the PATH for `notify`, with no folder of the project
};

// Where the gateway keeps its count of a task's spending, and the conversation. The task never sees these files.
struct MeterFiles {
    Path ledger;
    Path shared_ledger;  // of all the task's attempts
    Path transcript;
};

// A server for git over ssh, and on it a repository or a folder of them.
struct GitPlace {
    std::string user;
    std::string host;  // as it was written, since it may be an alias of ssh's
    std::optional<Port> port;
    std::string path;
};

// A grant, or a task's request.
struct GitUse {
    GitPlace place;
    bool pushes = false;
};

// Git over ssh, through the user's own ssh on the host.
struct GitAccess {
    bool is_offered = false;
    std::vector<GitUse> grants;
    std::string ssh_command;           // the user's, for a shell; empty for plain ssh
    bool has_foreign_command = false;  // the repository names another, so plain ssh could log in as someone else
};

struct Plan {
    Strings command;
    Strings services;  // shell commands that start before the command
    bool services_may_fail = false;
    Strings start_commands;      // a devcontainer's: they come before the services, and may fail
    bool reports_reads = false;  // of the project's files
    bool reports_tests = false;  // test runners are hooked, and their reports are sent at the command's end
    Strings report_globs;        // more reports, as JUnit XML or TAP files in the project
    Strings environment;
    Strings described_variables;  // the names of those that an image or a devcontainer set, and not the user
    Path project;
    Path directory;
    Path home;
    Path home_alias;                           // the home as the user spells it, where that passes through a link
    std::vector<std::pair<Path, Path>> links;  // a laptop's paths, each with what it means here
    Identity user;
    WorkspacePlan workspace;
    std::optional<Image> image;  // its folders are among the shares
    std::vector<Share> shares;
    std::vector<PlannedFile> system_files;
    // The paths of the next three are relative to the home.
    std::vector<PlannedFile> home_files;
    std::vector<Path> decoys;                  // those of home_files whose opening is reported
    std::vector<Path> kept_in_home;            // for the task's next sandbox
    std::vector<HomeMove> moved_into_home;     // what the task's last sandbox left
    std::vector<Path> concealed;               // never shown, even where they lie in a system folder
    std::vector<ReplacedFile> replaced_files;  // shown in place of a system file, or of the host's own if that is shown
    std::vector<Port> host_ports;
    std::vector<PublishedPort> published;
    std::vector<PublishedPort> forwarded;  // published where the host's port is free
    Path engine_socket;                    // the task gets a filter in front of this socket
    GatewayPlan gateway;
    GitAccess git;
    MeterFiles meter_files;
    Path login_file;          // the stored login that the gateway reads; never shown to the task
    Strings local_addresses;  // addresses that rules name; the sandbox needs them for the guest to listen there
    protocol::Company company;
    Limits limits;
    CommandRules commands;
    Asking asking;
    bool user_namespaces = false;
    bool as_root = false;
    bool pretends_root = false;  // for a package manager: the calls of root succeed, and do nothing
    confine::Mounting mounting = confine::Mounting::refused;
    std::string runtime;  // of a container engine, or a RuntimeClass; empty for the usual one

    Keeps keeps = Keeps::project;
    Path data;  // berm's own folder
};

// Where the guest answers DNS.
constexpr const char* resolver_address = "127.0.0.53";

// Where the guest takes requests for containers.
constexpr const char* docker_socket_in_box = "/run/docker.sock";

// The exit statuses of run, shell, exec and resume that are not the command's own.
}  // namespace berm
