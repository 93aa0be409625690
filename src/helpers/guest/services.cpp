#include "helpers/guest/services.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <span>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::guest {
namespace {

constexpr Duration longest_start = std::chrono::minutes(1);
// A service need not listen at all. One whose command has returned has either made a daemon or done its job.
constexpr Duration idle_while_running = std::chrono::seconds(3);
constexpr Duration idle_once_returned{300};
// A devcontainer's start command is meant to end, but some are servers.
constexpr Duration longest_start_command = std::chrono::minutes(5);
constexpr Duration idle_start_command = std::chrono::seconds(10);

enum class Starts : std::uint8_t { service, start_command };

// Each listening socket, by its inode.
std::set<std::string> listening_sockets() {
    constexpr std::size_t state_column = 3;
    std::set<std::string> inodes;
    const auto add_table = [&](const char* file, std::string_view listening, std::size_t inode_column) {
        const auto text = contents_of(file);
        for (const auto line : split(text, '\n')) {
            const auto columns = split(line, ' ');
            if (columns.size() > inode_column && columns[state_column] == listening)
                inodes.emplace(columns[inode_column]);
        }
    };
    add_table("/proc/net/tcp", "0A", 9);
    add_table("/proc/net/tcp6", "0A", 9);
    add_table("/proc/net/unix", "00010000", 6);
    return inodes;
}

Result<> await_service(pid_t service, const std::set<std::string>& listening_before, Starts kind) {
    const auto began = Clock::now();
    bool returned = false;
    for (auto last_work = began;; usleep(10'000)) {
        const bool listens = !std::ranges::includes(listening_before, listening_sockets());
        if (listens && (returned || kind == Starts::service)) break;
        const bool is_meant_to_end = kind == Starts::start_command && !listens && !returned;
        if (int status = 0; !returned && waitpid(service, &status, WNOHANG) == service) {
            if (shell_status(status) != 0) return fail("ended with status {}", shell_status(status));
            returned = true;
        }
        if (is_anything_working()) last_work = Clock::now();
        const auto while_running = is_meant_to_end ? idle_start_command : idle_while_running;
        if (Clock::now() - last_work > (returned ? idle_once_returned : while_running)) break;
        if (Clock::now() - began > (is_meant_to_end ? longest_start_command : longest_start)) break;
    }
    return {};
}

Result<> start_service(const std::string& command, const Strings& environment, const Path& directory, const Path& log,
                       Starts kind) {
    const auto null = TRY(open_file("/dev/null", O_RDONLY));
    const auto output = TRY(open_file(log, O_WRONLY | O_CREAT | O_APPEND));
    const auto listening_before = listening_sockets();
    auto service = TRY(Child::fork([&] {
        setsid();  // out of reach of Ctrl-C
        auto shell =
            Child::spawn({{"/bin/sh", "-c", command}, environment, directory}, null.get(), output.get(), output.get());
        close_everything();
        return shell ? shell->wait() : 126;
    }));
    auto started = await_service(service.release(), listening_before, kind);
    if (started) return started;
    constexpr std::size_t lines_shown = 10;
    const auto written = contents_of(log);
    const auto lines = split(written, '\n');
    for (const auto line : std::span(lines).last(std::min(lines.size(), lines_shown))) say(line.substr(0, 500));
    return started;
}

void run_start_commands(const Strings& commands, Strings environment, const Path& directory) {
    for (auto& entry : environment) {
        if (entry.starts_with("PATH="))
            entry.insert(entry.find('=') + 1, Path(sudo_of_start_commands).parent().str() + ":");
    }
    for (const auto& command : commands) {
        const auto log = Path(protocol::service_logs) / fmt::format("start-{}.log", &command - commands.data() + 1);
        if (const auto ran = start_service(command, environment, directory, log, Starts::start_command); !ran)
            say(fmt::format("the devcontainer's postStartCommand `{}` {}, and berm goes on", command,
                            ran.error().message));
    }
}

}  // namespace

bool is_anything_working() {
    return std::ranges::any_of(names_in("/proc"), [](const std::string& name) {
        const auto pid = static_cast<pid_t>(parse_unsigned(name).value_or(0));
        const auto stat = pid > 1 && pid != getpid() ? contents_of(Path("/proc") / name / "stat") : "";
        const auto state = trim(std::string_view(stat).substr(stat.rfind(')') + 1));
        return state.starts_with('R') || state.starts_with('D');
    });
}

bool start_services(const protocol::Configure& settings, const Strings& environment) {
    const auto& commands = settings.services;
    const Path directory = settings.commands.surroundings.project;
    if (commands.empty() && settings.start_commands.empty()) return true;
    // In a process of its own, so that the command does not find children that it never made.
    auto starter = Child::fork([&] {
        best_effort(make_folders(protocol::service_logs));
        run_start_commands(settings.start_commands, environment, directory);
        for (const auto& command : commands) {
            const auto log = Path(protocol::service_logs) / fmt::format("{}.log", &command - commands.data() + 1);
            const auto started = start_service(command, environment, directory, log, Starts::service);
            if (started) continue;
            say(fmt::format("the service `{}` {}, so {}", command, started.error().message,
                            settings.services_may_fail ? "the task goes on without it"
                                                       : "the command was not started. Mend it in `services`"));
            if (!settings.services_may_fail) return 1;
        }
        return 0;
    });
    if (!starter) say(starter.error().message);
    return starter && starter->wait() == 0;
}

}  // namespace berm::guest
