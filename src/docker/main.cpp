// berm-docker: the filter between a task and a container engine.
//   serve               Its standard input is its stream to the supervisor, and its standard output is a hatch.
//   clear SOCKET OWNER  Removes what a task has left in an engine, or prints why it cannot.

#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "docker/engine.hpp"
#include "docker/server.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    if (count == 4 && std::string_view(arguments[1]) == "clear") {
        const auto engine = docker::Engine::reach(arguments[2]);
        const auto cleared = engine ? engine->clear(arguments[3]) : Failure(engine.error());
        if (!cleared) print(cleared.error().message);
        return cleared ? 0 : 1;
    }
    auto stream = duplicate(STDIN_FILENO);
    if (count != 2 || std::string_view(arguments[1]) != "serve" || !stream) {
        say("berm-docker is started by berm. Try `berm run --docker -- COMMAND`");
        return 2;
    }
    protocol::Link supervisor(std::move(*stream));
    supervisor.send(protocol::Hello{});
    const auto outcome = docker::serve(supervisor, Fd(STDOUT_FILENO));
    if (!outcome) supervisor.send(protocol::Failed{outcome.error().message});
    best_effort(supervisor.flush(protocol::for_ever));
    _exit(outcome ? 0 : 1);  // threads are still running
}
