#include "rig/serve.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "base/process.hpp"
#include "boundary/helper/inspect.hpp"
#include "boundary/kernel/systemd_scope.hpp"
#include "remote/greeting.hpp"
#include "remote/own_name.hpp"
#include "remote/silence.hpp"
#include "rig/console.hpp"
#include "rig/news_feed.hpp"
#include "rig/port_relay.hpp"
#include "rig/worker.hpp"

namespace berm::rig {
namespace {

using namespace protocol;

// With the laptop gone, a command that runs no sandbox has this long to finish. `watch` never would.
constexpr Duration grace = std::chrono::seconds(3);

class Server {
public:
    Server(RigLink::Peer laptop, Console console, Child worker, Fd to_worker, bool outlasts_laptop)
        : laptop_(std::move(laptop)),
          worker_socket_(to_worker.get()),
          worker_link_(std::move(to_worker)),
          worker_(std::move(worker)),
          console_(std::move(console)),
          outlasts_laptop_(outlasts_laptop) {}

    Result<> run() {
        const auto signals = TRY(loop_.on_signals({SIGCHLD, SIGHUP}, [this](int /*signal*/) { look_at_worker(); }));
        TRY(console_.join(streams_));
        laptop_.on_close([this](const Error& /*reason*/) { go_on_alone(); });
        laptop_.serve(loop_, [this](ToRig& message) { return take(message); });
        worker_link_.serve(loop_, [this](FromRig& message) -> Result<> {
            const auto* shown = std::get_if<ShowTask>(&message);
            if (shown == nullptr) laptop_.send(message);
            if (shown != nullptr && !laptop_.closed()) ports_->show(shown->folder);
            return {};
        });
        beat_ = loop_.after(beat_interval, [this] {
            beat_->due = Clock::now() + beat_interval;
            if (!laptop_.has_backlog()) laptop_.send(Beat{});
        });
        look_at_worker();
        while (!status_ || !worker_link_.closed()) turn();
        if (!laptop_.closed()) ports_->finish();
        news_.look();
        console_.finish(streams_);
        laptop_.send(Exited{{}, status_.value_or(0)});
        while (laptop_.has_backlog()) turn();
        return {};
    }

private:
    // Each side waits while the other has not taken what it was sent.
    void turn() {
        if (worker_link_.has_backlog()) silence_.reset();
        laptop_.stream()->set_paused(worker_link_.has_backlog());
        worker_link_.stream()->set_paused(laptop_.has_backlog());
        loop_.turn();
        if (laptop_.closed()) ports_.reset();  // so that the task sees its connections end
    }

    Result<> take(ToRig& message) {
        silence_.reset();
        if (std::holds_alternative<Beat>(message) || TRY(console_.handle(streams_, message))) return {};
        if (TRY(ports_->handle(message)) || news_.handle(message)) return {};
        if (std::holds_alternative<AskForTools>(message)) {
            laptop_.send(installed_tools(TRY(Host::find()).home));
            return {};
        }
        if (const auto* interrupt = std::get_if<Interrupt>(&message)) {
            constexpr std::array signals{SIGINT, SIGQUIT, SIGTSTP, SIGCONT};
            if (const auto kind = static_cast<std::size_t>(interrupt->kind); kind < signals.size())
                signal_worker(signals.at(kind));
            return {};
        }
        worker_link_.send(message);
        return {};
    }

    void signal_worker(int signal) const {
        if (!status_) kill(-worker_.pid(), signal);
    }

    void look_at_worker() {
        int status = 0;
        if (status_ || waitpid(worker_.pid(), &status, WNOHANG | WUNTRACED) <= 0) return;
        if (WIFSTOPPED(status)) return laptop_.closed() ? signal_worker(SIGCONT) : laptop_.send(Suspended{});
        worker_.release();
        status_ = shell_status(status);
        // A fork of the worker may still hold the other end. What was sent can still be read.
        if (!worker_link_.closed()) shutdown(worker_socket_, SHUT_RD);
    }

    // The command keeps its terminal, at which nobody types any more. Its input does not end, since it was not all
    // sent.
    void go_on_alone() {
        worker_link_.close({});
        Console::discard_output(streams_);
        signal_worker(SIGCONT);
        if (!outlasts_laptop_) hangup_ = loop_.after(grace, [this] { signal_worker(SIGHUP); });
    }

    Loop loop_;
    RigLink::Peer laptop_;
    int worker_socket_;
    RigLink worker_link_;
    Child worker_;
    Console console_;
    bool outlasts_laptop_;
    Streams streams_{loop_, laptop_};
    remote::SilenceAlarm silence_{loop_, [this] { laptop_.close({}); }};
    std::unique_ptr<PortRelay> ports_ = std::make_unique<PortRelay>(loop_, laptop_);
    NewsFeed news_{loop_, laptop_};
    Loop::Watch beat_;
    Loop::Watch hangup_;
    std::optional<std::uint8_t> status_;
};

Result<OpenTerminal> await_terminal(const RigLink::Peer& laptop) {
    while (true) {
        auto message = TRY(laptop.receive(longest_silence));
        if (auto* request = std::get_if<OpenTerminal>(&message)) return std::move(*request);
        if (!std::holds_alternative<Beat>(message)) return unexpected(message);
    }
}

Result<> serve_call(const RigLink::Peer& laptop, const std::vector<cli::Section>& commands, const cli::Runner& run) {
    // ssh's session ends once the link lets go of these streams, though a task may keep this process for hours.
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    for (int number = 0; number < 3; ++number) dup2(null.get(), number);
    const auto host = TRY(Host::find());
    TRY(host.make_data_folder());
    laptop.send(RigIdentity{TRY(remote::own_name(host.data / "rig-name", 16))});
    const auto request = TRY(await_terminal(laptop));
    // systemd may end all that is left in ssh's session, and the command would lose its terminal with this process.
    if (request.runs_sandboxes) confine::await_scope();
    auto console = TRY(Console::open(request));
    auto sockets = TRY(make_socket_pair());
    auto worker = TRY(Child::fork([&] {
        console.enter();
        close_all_except({sockets.second.get()});
        return work_for_laptop(std::move(sockets.second), commands, run);
    }));
    setpgid(worker.pid(), worker.pid());
    sockets.second.close();
    return Server(laptop, std::move(console), std::move(worker), std::move(sockets.first), request.runs_sandboxes)
        .run();
}

// The laptop's command line has joined the login's PATH to ssh's own, and a task would see each folder twice.
void tidy_search_path() {
    const auto joined = environment_variable("PATH");
    Strings folders;
    for (const auto folder : split(joined, ':')) {
        if (!contains(folders, folder)) folders.emplace_back(folder);
    }
    setenv("PATH", join(folders, ":").c_str(), 1);
}

Result<int> serve_as_leader(const std::vector<cli::Section>& commands, const cli::Runner& run) {
    // Only the leader of a session can give the worker a terminal, and the leader of a group cannot become one.
    if (getsid(0) != getpid() && setsid() < 0)
        return TRY(Child::fork([&] { return serve_as_leader(commands, run).value_or(2); })).wait();
    const RigLink::Peer laptop(TRY(duplicate(STDIN_FILENO)), TRY(duplicate(STDOUT_FILENO)));
    const auto served = serve_call(laptop, commands, run);
    if (served) return 0;
    laptop.send(Failed{served.error().message});
    best_effort(laptop.flush(longest_silence));
    return 2;
}

}  // namespace

int serve(std::string_view laptops_version, const std::vector<cli::Section>& commands, const cli::Runner& run) {
    print(fmt::format("{}{}\n", remote::greeting, remote::own_version()));
    tidy_search_path();
    return laptops_version == remote::own_version() ? serve_as_leader(commands, run).value_or(2) : 2;
}

}  // namespace berm::rig
