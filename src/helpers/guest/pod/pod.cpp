#include "helpers/guest/pod/pod.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "helpers/guest/guest.hpp"

namespace berm::guest {
namespace {

template <class AnyLink>
Result<> talk_on(AnyLink&& host, Result<> (*conversation)(AnyLink&)) {
    host.send(protocol::Hello{});
    auto outcome = conversation(host);
    if (!outcome) host.send(protocol::Failed{outcome.error().message});
    best_effort(host.flush(container_patience));
    return outcome;
}

Result<> run_task() {
    TRY(check(prctl(PR_SET_DUMPABLE, 0), "protect the guest"));
    // The sidecar takes the stream's end to mean that nothing writes any more.
    const auto stream = TRY(meet_sidecar());
    auto outcome = talk_on(protocol::HostLink(TRY(duplicate(stream.get()))), serve);
    kill(-1, SIGKILL);
    while (waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) {
    }
    return outcome;
}

// Outside their container, the parts would take a machine's network or end its processes.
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
    const auto stream = std::make_shared<protocol::FrameStream>(Fd(STDIN_FILENO), Fd(STDOUT_FILENO));
    return fills ? talk_on(protocol::FillLink::Peer(stream), fill_pod)
                 : talk_on(protocol::CheckpointLink::Peer(stream), take_checkpoint);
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
