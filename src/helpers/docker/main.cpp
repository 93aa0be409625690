// berm-docker: the filter between a task and a container engine.
// - `serve`: standard input is the stream to the supervisor, and standard output is the socket that brings connections,
//   and takes a build's to the gateway.
// - `clear SOCKET OWNER`: removes what a task has left in an engine, or prints why it cannot.

#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"
#include "boundary/helper/helper.hpp"
#include "boundary/kernel/landlock.hpp"
#include "boundary/kernel/seccomp.hpp"
#include "helpers/docker/exchange.hpp"
#include "helpers/docker/port_tunnel.hpp"
#include "protocol/connection_socket.hpp"

namespace berm::docker {
namespace {

constexpr unsigned most_open = 256;

// The engine's socket is as good as the host, so confinement only makes a fault in the filter harder to use.
Result<> confine_filter() {
    raise_descriptor_limit();
    mallopt(M_ARENA_MAX, 2);
    TRY(check(prctl(PR_SET_DUMPABLE, 0), "protect the filter's memory"));
    TRY(confine::filter_system_calls({.starts_no_programs = true}));
    if (confine::landlock_abi() == 0) return {};
    return confine::restrict_paths({.canary = "/proc/self/status", .outer_sockets = true});
}

void serve_arrival(Belongings& own, protocol::Arrival arrival) {
    auto task = channel_of(std::move(arrival.connection));
    if (arrival.destination.host == protocol::engine_api_host) return serve_request(own, std::move(task));
    const auto place = own.containers.behind(arrival.destination.port);
    if (!place || !tunnel(own.engine, *place, task)) task.abort();
}

void admit(Belongings& own, protocol::Arrival arrival) {
    // Counted apart, so that a busy port cannot keep the task from stopping its container.
    static std::atomic<unsigned> requests = 0;
    static std::atomic<unsigned> tunnels = 0;
    auto& open = arrival.destination.host == protocol::engine_api_host ? requests : tunnels;
    if (open >= most_open) {
        report(protocol::Decided{"a connection to the task's containers", false,
                                 fmt::format("{} are open already", most_open)});
        return reset_on_close(arrival.connection);
    }
    ++open;
    // If no thread can be started, the program ends and the supervisor clears up.
    std::thread([&own, &open, taken = std::move(arrival)]() mutable {
        serve_arrival(own, std::move(taken));
        --open;
    }).detach();
}

// Serves the task's connections. Once the supervisor's link closes, for whatever reason, removes all that the task has
// in the engine.
Result<> serve(const protocol::FilterLink::Peer& supervisor) {
    auto settings = TRY(supervisor.expect<protocol::SetUpDocker>(protocol::for_ever));
    auto relay_program = TRY(read_file(settings.guest_program));
    auto engine = TRY(Engine::reach(settings.socket));
    // Never destroyed, since the connections' threads outlive this call.
    static auto& own = *new Belongings{{std::move(engine), std::move(settings), std::move(relay_program)}};
    TRY(confine_filter());
    supervisor.send(protocol::Ready{});
    TRY(supervisor.flush(protocol::for_ever));

    const Fd connection_socket(STDOUT_FILENO);
    Loop loop;
    supervisor.serve(loop, [](protocol::ToFilter& message) -> Result<> {
        if (auto* update = std::get_if<protocol::NewRules>(&message)) own.engine.set_rules(std::move(update->rules));
        if (const auto* answer = std::get_if<protocol::ContainerPort>(&message)) own.containers.take_answer(*answer);
        if (auto* login = std::get_if<protocol::ImageLogin>(&message)) own.engine.take_answer(std::move(*login));
        return {};
    });
    Loop::Watch arrivals;
    arrivals = loop.watch(connection_socket.get(), POLLIN, [&] {
        auto arrival = protocol::take_connection_from(connection_socket);
        if (arrival) admit(own, std::move(*arrival));
        if (!arrival && arrival.error().code == EPIPE) arrivals->events = 0;
    });
    while (!supervisor.closed()) loop.turn();
    return own.engine.end();
}

}  // namespace
}  // namespace berm::docker

int main(int count, char** arguments) {
    using namespace berm;
    if (count == 4 && std::string_view(arguments[1]) == "clear") {
        best_effort(std::signal(SIGPIPE, SIG_IGN));
        const auto engine = docker::Engine::reach(arguments[2]);
        const auto cleared = engine ? engine->clear(arguments[3]) : Failure(engine.error());
        if (!cleared) print(cleared.error().message);
        return cleared ? 0 : 1;
    }
    if (count == 4 && std::string_view(arguments[1]) == "inspect") {
        best_effort(std::signal(SIGPIPE, SIG_IGN));
        const auto engine = docker::Engine::reach(arguments[2]);
        const auto facts =
            engine ? engine->ask({"GET", fmt::format("/containers/{}/json", arguments[3])}) : Failure(engine.error());
        print(facts ? json_line(*facts) : facts.error().message);
        return facts ? 0 : 1;
    }
    run_helper({arguments, arguments + count}, docker::serve);
}
