// berm-guest: process 1 of every sandbox. Its standard input is its one stream to the host, or in a container, half
// of it.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "helpers/guest/containers/containers.hpp"
#include "helpers/guest/guest.hpp"
#include "helpers/guest/pod/pod.hpp"
#include "helpers/guest/reports/hooks.hpp"
#include "helpers/guest/sudo.hpp"
#include "protocol/git_ssh.hpp"
#include "protocol/machine_messages.hpp"

namespace {

berm::Result<> play(std::string_view mode, berm::protocol::HostLink& host) {
    using namespace berm;
    protocol::ExportLink::Peer importer(host.stream());
    protocol::RunnerLink::Peer owner(host.stream());
    if (mode == "export") return guest::export_layer(importer);
    return mode == "serve" ? guest::serve(host) : guest::run_programs(owner);
}

}  // namespace

int main(int count, char** arguments) {
    using namespace berm;
    if (getpid() == 1 && std::string_view(arguments[0]) == protocol::machine_init) guest::run_machine();
    if (Path(arguments[0]).name() == "sudo") return guest::run_as_sudo({arguments + 1, arguments + count});
    if (count >= 2 && std::string_view(arguments[1]) == "sudo")
        return guest::run_as_sudo({arguments + 2, arguments + count});
    if (count >= 3 && std::string_view(arguments[1]) == "dial") return guest::relay_to_port(arguments[2], arguments[3]);
    if (count == 3 && std::string_view(arguments[1]) == protocol::container_role)
        return guest::play_in_container(arguments[2]);
    if (count == 3 && std::string_view(arguments[1]) == "pod") return guest::play_in_pod(arguments[2]);
    if (count >= 3 && std::string_view(arguments[1]) == "shim")
        return guest::run_shim(arguments[2], {arguments + 3, arguments + count});
    if (count >= 3 && std::string_view(arguments[1]) == protocol::git_ssh_role)
        return guest::run_git_ssh({arguments + 3, arguments + count});
    const bool is_on_pipes = count == 3 && std::string_view(arguments[2]) == "on-pipes";
    const std::string_view mode = count == 2 || is_on_pipes ? arguments[1] : "";
    // In any process but process 1, ending "every other process" would end the user's.
    if (getpid() != 1 || (mode != "serve" && mode != "export" && mode != "run-programs")) {
        say("berm-guest is started by berm, inside a sandbox. Try `berm run -- COMMAND`");
        return 2;
    }
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    best_effort(std::signal(guest::waking_signal, [](int /*signal*/) {}));
    // The command has the same user id. This keeps it from tracing the guest or taking its descriptors.
    auto stream = duplicate(STDIN_FILENO);
    if (!stream || prctl(PR_SET_DUMPABLE, 0) != 0) return 1;

    protocol::HostLink host(std::move(*stream), Fd(is_on_pipes ? STDOUT_FILENO : -1));
    host.send(protocol::Hello{});
    const auto outcome = play(mode, host);
    if (!outcome) host.send(protocol::Failed{outcome.error().message});
    best_effort(host.flush(protocol::for_ever));
    // Podman drops the last output of a container that ends while input is on its way, so the host hangs up first.
    const auto wants_nothing = [](protocol::FrameReader& frames) -> Result<bool> {
        frames = {};
        return false;
    };
    if (is_on_pipes) best_effort(host.stream()->await(protocol::for_ever, wants_nothing));
    return outcome ? 0 : 1;
}
