#include "helpers/guest/containers/containers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"
#include "boundary/plan.hpp"

namespace berm::guest {

int play_in_container(std::string_view role) {
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    if (role == "gateway") return relay_to_gateway();
    // Each of the rest may be a process 1, which gets the orphans.
    best_effort(std::signal(SIGCHLD, SIG_IGN));
    if (role == "idle") {
        while (true) pause();
    }
    const protocol::HelperLink filter{Fd(STDIN_FILENO), Fd(STDOUT_FILENO)};
    if (role == "network") return serve_network(filter);
    return role == "copy" ? serve_shared_files(filter, Side::copy, {}) : 2;
}

void start_sandbox_helper(const Strings& environment) {
    // By way of a second process, so that the command does not find a child that it never made.
    auto starter = Child::fork([&]() -> int {
        setsid();
        if (fork() != 0) return 0;
        close_everything();
        best_effort(std::signal(SIGPIPE, SIG_IGN));
        const Path socket = docker_socket_in_box;
        auto filter = connect_in(open_file(socket.parent(), O_PATH | O_DIRECTORY).value_or(Fd()), socket.name());
        const auto request = fmt::format("GET {} HTTP/1.1\r\nHost: docker\r\n\r\n", protocol::sandbox_helper_route);
        if (!filter || !write_all(filter->get(), request)) return 1;
        return serve_shared_files(protocol::HelperLink(std::move(*filter)), Side::sandbox, environment);
    });
    if (starter) starter->wait();
}

}  // namespace berm::guest
