#include "verdict/loop/pause.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "base/sockets.hpp"
#include "protocol/terminal_messages.hpp"

namespace berm {

std::optional<Timestamp> BackOff::time_to_go_on(const Trouble& trouble, const Usage& spent, Timestamp now) {
    using namespace std::chrono_literals;
    // A request that the server cannot handle fails with status 500 for ever.
    constexpr int most_server_errors = 6;
    const auto counted = static_cast<std::int64_t>(spent.tokens()) - spent.estimated_tokens;
    if (std::exchange(counted_tokens_, counted) != counted) {
        tries_ = server_errors_ = 0;
        began_ = now;
    }
    if (trouble.until != Timestamp{}) {
        began_ = std::max(trouble.until, now + 1s);
        return began_;
    }
    if (trouble.kind == Trouble::Kind::server_error && ++server_errors_ > most_server_errors) return std::nullopt;
    if (now - began_ > 12h) return std::nullopt;
    return now + std::min<Duration>(1s * (1U << static_cast<unsigned>(std::min(tries_++, 10))), 10min);
}

Result<bool> pause_loop(const Task& task, Timestamp until, const std::string& reason) {
    using namespace protocol;
    Loop loop;
    bool is_stopped = false;
    std::list<SupervisorLink::Peer> clients;
    const auto signals = TRY(loop.on_signals({SIGINT, SIGTERM}, [&](int /*signal*/) { is_stopped = true; }));
    const auto answer = [&](const SupervisorLink::Peer& client, const ToSupervisor& message) {
        std::visit(Cases{[&](const Stop& /*stop*/) { is_stopped = true; },
                         [&](const Inspect& /*inspect*/) { client.send(Status{.activity = {.is_idle = true}}); },
                         [&](const Attach& /*attach*/) {
                             client.send(Notice{reason});
                             client.send(Started{.reads_input = false});
                         },
                         [&](const Spawn& /*spawn*/) { client.send(Failed{"the loop has no sandbox now: " + reason}); },
                         [&](const ChangeNetwork& /*change*/) {
                             client.send(Failed{"the loop has no sandbox now: " + reason});
                         },
                         [](const auto& /*other*/) {}},
                   message);
    };
    const auto folder = TRY(open_file(task.folder.path(), O_PATH));
    unlinkat(folder.get(), TaskFolder::control_socket, 0);
    const auto listener = TRY(listen_in(folder, TaskFolder::control_socket));
    const auto arrivals = loop.watch(listener.get(), POLLIN, [&] {
        auto stream = accept_connection(listener);
        if (!stream) return;
        const auto& client = clients.emplace_back(std::move(*stream));
        client.serve(loop, [&answer, &client](ToSupervisor& message) -> Result<> {
            answer(client, message);
            return {};
        });
    });
    // The time of day goes on while the machine sleeps, and a timer does not.
    while (!is_stopped && time_now() < until) {
        const auto timer = loop.after(std::min<Duration>(until - time_now(), std::chrono::seconds(10)), [] {});
        loop.turn();
        clients.remove_if([](const auto& client) { return client.closed().has_value(); });
    }
    unlinkat(folder.get(), TaskFolder::control_socket, 0);
    for (const auto& client : clients) {
        client.send(
            Finished{0, is_stopped ? Strings{fmt::format("{} was stopped", task.name())} : Strings{}, is_stopped});
        best_effort(client.flush(std::chrono::seconds(1)));
    }
    return !is_stopped;
}

}  // namespace berm
