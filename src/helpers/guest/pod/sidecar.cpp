#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/sockets.hpp"
#include "helpers/guest/pod/pod.hpp"
#include "transfer/manifest.hpp"
#include "transfer/resumable_stream.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

constexpr const char* stream_socket = "stream";
// A connection to this socket ends the task, and is closed when that is done.
constexpr const char* ending_socket = "ending";
constexpr const char* start_manifest = "manifest-";
constexpr const char* collected_mark = "collected";
// A connection may be dead without being closed.
constexpr Duration host_patience = std::chrono::minutes(3);
constexpr int ending_milliseconds = 20'000;

Path sidecar_folder() {
    return Path(pod_volume) / "keeper";
}

Result<Fd> reach_sidecar(const char* socket) {
    return connect_in(TRY(open_file(sidecar_folder(), O_PATH | O_DIRECTORY)), socket);
}

Result<Fd> open_volume() {
    return open_file(pod_volume, O_RDONLY | O_DIRECTORY);
}

Result<Fd> await_guest() {
    const auto listener = TRY(listen_abstract(sidecar_socket));
    if (!wait_for(listener.get(), POLLIN, static_cast<int>(container_patience.count())))
        return fail("the task's container never started");
    return accept_connection(listener);
}

}  // namespace

Result<> keep_stream() {
    TRY(make_folders(sidecar_folder(), 0700));
    auto roots = names_in(pod_volume);
    std::erase_if(roots, [](const std::string& name) { return !name.starts_with(pod_share_prefix); });
    append(roots, {pod_project, pod_home});
    roots.insert(roots.end(), pod_temporary_folders.begin(), pod_temporary_folders.end());
    TRY(write_file(sidecar_folder() / start_manifest,
                   TRY(transfer::Manifest::of_start(TRY(open_volume()), roots)).str()));
    const auto folder = TRY(open_file(sidecar_folder(), O_PATH | O_DIRECTORY));
    const auto streams = TRY(listen_in(folder, stream_socket));
    const auto endings = TRY(listen_in(folder, ending_socket));

    Loop loop;
    transfer::ResumableStream resumable(loop, TRY(await_guest()));
    std::vector<Fd> waiting_for_end;
    bool is_leaving = false;
    const auto on_stream = loop.watch(streams.get(), POLLIN, [&] {
        if (auto connection = accept_connection(streams)) resumable.attach(std::move(*connection));
    });
    const auto on_ending = loop.watch(endings.get(), POLLIN, [&] {
        if (auto connection = accept_connection(endings)) waiting_for_end.push_back(std::move(*connection));
        resumable.abandon();
    });
    // An eviction leaves a grace period, in which the host can take the last checkpoint.
    const auto signals = TRY(loop.on_signals({SIGTERM}, [&](int /*signal*/) {
        resumable.end_delivery();
        is_leaving = exists(sidecar_folder() / collected_mark);
    }));
    while (!is_leaving) {
        loop.turn();
        if (resumable.local_has_ended()) waiting_for_end.clear();
    }
    return {};
}

Result<> attach_to_stream() {
    // The container counts as running before the sidecar has listed the files.
    auto sidecar = reach_sidecar(stream_socket);
    for (const auto due = Clock::now() + container_patience; !sidecar && Clock::now() < due;
         sidecar = reach_sidecar(stream_socket))
        poll(nullptr, 0, 20);
    const auto socket = TRY(std::move(sidecar));
    // ResumableStream's window bounds what each side sends, and both always read, so these writes cannot deadlock.
    while (true) {
        std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {socket.get(), POLLIN, 0}}};
        TRY(check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for the stream"));
        for (const auto& side : watched) {
            if (side.revents == 0) continue;
            const auto bytes = TRY(read_some(side.fd));
            if (bytes.empty()) return {};
            TRY(write_all(side.fd == STDIN_FILENO ? socket.get() : STDOUT_FILENO, bytes));
        }
    }
}

Result<> take_checkpoint(CheckpointLink::Peer& host) {
    const auto request = TRY(host.expect<TakeCheckpoint>(host_patience));
    if (request.is_last) wait_for(TRY(reach_sidecar(ending_socket)).get(), POLLIN, ending_milliseconds);
    const auto since = sidecar_folder() / (start_manifest + request.since);
    auto manifest = TRY(transfer::Manifest::parse(TRY(read_file(since))));
    const auto time_of = [](const Path& file) {
        return modified_in_nanoseconds(status_of(file).value_or(FileStatus{}));
    };
    for (const auto& name : names_in(sidecar_folder())) {
        if (const auto file = sidecar_folder() / name;
            name.starts_with(start_manifest) && time_of(file) < time_of(since))
            unlink(file.c_str());
    }
    auto left_out =
        TRY(manifest.send_changes(TRY(open_volume()), request.scope, transfer::sink_into(host, host_patience)));
    // No checkpoint needs the manifest of the last, so a full disk does not keep the last from the host.
    auto saved = write_file(sidecar_folder() / (start_manifest + request.name), manifest.str());
    if (!saved && !request.is_last) return saved;
    host.send(CheckpointTaken{std::move(left_out)});
    if (request.is_last && host.expect<Stop>(host_patience))
        best_effort(write_file(sidecar_folder() / collected_mark, ""));
    return {};
}

}  // namespace berm::guest
