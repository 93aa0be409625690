#include "guest/pod/pod.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "guest/guest.hpp"

namespace berm::guest {
namespace {

using Conversation = Result<> (*)(protocol::Link&);

Result<> talk_on(protocol::Link& host, Conversation conversation) {
    host.send(protocol::Hello{});
    auto outcome = conversation(host);
    if (!outcome) host.send(protocol::Failed{outcome.error().message});
    best_effort(host.flush(container_patience));
    return outcome;
}

Result<> run_task() {
    TRY(check(prctl(PR_SET_DUMPABLE, 0), "protect the guest"));
    // The keeper takes the stream's end to mean that nothing writes any more.
    const auto stream = TRY(meet_keeper());
    protocol::Link host(TRY(duplicate(stream.get())));
    auto outcome = talk_on(host, serve);
    kill(-1, SIGKILL);
    while (waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) {
    }
    return outcome;
}

// Anywhere else, these would take a machine's network or end its processes.
bool is_in_container_of(std::string_view part) {
    const auto line = contents_of("/proc/1/cmdline");
    const auto words = split(line, '\0');
    return words.size() == 3 && words[1] == "pod" && words[2] == part;
}

Result<> play(std::string_view part) {
    if (getpid() == 1 && part == "first") return wait_until_filled();
    if (getpid() == 1 && part == "keep") return keep_stream();
    if (getpid() == 1 && part == "task") return run_task();
    if (part == "attach" && is_in_container_of("keep")) return attach_to_stream();
    const bool fills = part == "fill" && is_in_container_of("first");
    if (!fills && !(part == "checkpoint" && is_in_container_of("keep")))
        return fail("berm-guest is started by berm, inside a pod. Try `berm run --isolation kubernetes -- COMMAND`");
    protocol::Link host{Fd(STDIN_FILENO), Fd(STDOUT_FILENO)};
    return talk_on(host, fills ? fill_pod : take_checkpoint);
}

}  // namespace

int play_in_pod(std::string_view part) {
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    raise_descriptor_limit();
    const auto outcome = play(part);
    if (!outcome) say(outcome.error().message);
    return outcome ? 0 : 1;
}

}  // namespace berm::guest
