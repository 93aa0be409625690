// berm-gateway: every connection that leaves a sandbox passes through it. Its standard input is its stream to the
// supervisor, and its standard output is the hatch.

#include <unistd.h>

#include <csignal>
#include <string_view>

#include "base/console.hpp"
#include "gateway/gateway.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    if (count != 2 || std::string_view(arguments[1]) != "serve") {
        say("berm-gateway is started by berm. Try `berm run --allow HOST -- COMMAND`");
        return 2;
    }
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    auto stream = duplicate(STDIN_FILENO);
    if (!stream) return 1;
    protocol::Link supervisor(std::move(*stream));
    supervisor.send(protocol::Hello{});
    const auto outcome = gateway::serve(supervisor, Fd(STDOUT_FILENO));
    if (!outcome) supervisor.send(protocol::Failed{outcome.error().message});
    best_effort(supervisor.flush(protocol::for_ever));
    _exit(outcome ? 0 : 1);  // threads are still running
}
