// berm-gateway: every connection that leaves a sandbox passes through it. Its standard input is its stream to the
// supervisor, its standard output is the hatch, and descriptor 3 is a login's file or /dev/null.

#include <unistd.h>

#include <csignal>
#include <string_view>

#include "base/console.hpp"
#include "gateway/gateway.hpp"
#include "protocol/login_file.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    if (count != 2 || std::string_view(arguments[1]) != "serve") {
        say("berm-gateway is started by berm. Try `berm run --allow HOST -- COMMAND`");
        return 2;
    }
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    auto login = duplicate(protocol::login_descriptor);
    auto stream = duplicate(STDIN_FILENO);
    if (!login || !stream) return 1;
    protocol::Link supervisor(std::move(*stream));
    supervisor.send(protocol::Hello{});
    const auto outcome = gateway::serve(supervisor, Fd(STDOUT_FILENO), std::move(*login));
    if (!outcome) supervisor.send(protocol::Failed{outcome.error().message});
    best_effort(supervisor.flush(protocol::for_ever));
    _exit(outcome ? 0 : 1);  // threads are still running
}
