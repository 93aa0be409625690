// berm-docker: the filter between a task and a container engine.
//   serve               Its standard input is its stream to the supervisor, and its standard output is a connection
//   socket. clear SOCKET OWNER  Removes what a task has left in an engine, or prints why it cannot.

#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "boundary/helper/helper.hpp"
#include "helpers/docker/engine.hpp"
#include "helpers/docker/server.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    if (count == 4 && std::string_view(arguments[1]) == "clear") {
        best_effort(std::signal(SIGPIPE, SIG_IGN));
        const auto engine = docker::Engine::reach(arguments[2]);
        const auto cleared = engine ? engine->clear(arguments[3]) : Failure(engine.error());
        if (!cleared) print(cleared.error().message);
        return cleared ? 0 : 1;
    }
    run_helper({arguments, arguments + count}, docker::serve);
}
