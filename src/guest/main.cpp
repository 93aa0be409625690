// berm-guest: process 1 of every sandbox. Its standard input is its one stream to the host, or in a container, half
// of it.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "base/console.hpp"
#include "guest/exporter.hpp"
#include "guest/guest.hpp"
#include "guest/keeper.hpp"
#include "guest/machine/machine.hpp"
#include "guest/pod/pod.hpp"
#include "guest/port_relay.hpp"
#include "guest/reports/shim.hpp"

int main(int count, char** arguments) {
    using namespace berm;
    if (getpid() == 1 && std::string_view(arguments[0]) == protocol::machine_init) guest::run_machine();
    if (count == 3 && std::string_view(arguments[1]) == "dial") return guest::relay_to_port(arguments[2]);
    if (count == 3 && std::string_view(arguments[1]) == "pod") return guest::play_in_pod(arguments[2]);
    if (count >= 3 && std::string_view(arguments[1]) == "shim")
        return guest::run_shim(arguments[2], {arguments + 3, arguments + count});
    const bool is_on_pipes = count == 3 && std::string_view(arguments[2]) == "on-pipes";
    const std::string_view mode = count == 2 || is_on_pipes ? arguments[1] : "";
    // As anything else, ending "every other process" would end the user's.
    if (getpid() != 1 || (mode != "serve" && mode != "export" && mode != "keep")) {
        say("berm-guest is started by berm, inside a sandbox. Try `berm run -- COMMAND`");
        return 2;
    }
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    // The command has the same user id. This keeps it from tracing the guest or taking its descriptors.
    auto stream = duplicate(STDIN_FILENO);
    if (!stream || prctl(PR_SET_DUMPABLE, 0) != 0) return 1;

    protocol::Link host(std::move(*stream), Fd(is_on_pipes ? STDOUT_FILENO : -1));
    host.send(protocol::Hello{});
    const auto play = mode == "keep" ? guest::keep_programs : guest::export_layer;
    const auto outcome = mode == "serve" ? guest::serve(host) : play(host);
    if (!outcome) host.send(protocol::Failed{outcome.error().message});
    best_effort(host.flush(protocol::for_ever));
    // Podman drops the last output of a container that ends while input is on its way, so the host hangs up first.
    while (is_on_pipes && host.receive(protocol::for_ever)) {
    }
    return outcome ? 0 : 1;
}
