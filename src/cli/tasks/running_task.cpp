#include "cli/tasks/running_task.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/sockets.hpp"

namespace berm::cli {

Result<std::unique_ptr<protocol::SupervisorLink>> reach_supervisor(const Task& task) {
    // A supervisor does not listen while its sandbox starts, nor while it brings the work back.
    for (; task.folder.is_running(); usleep(10'000)) {
        const auto& main = task.record.main_task;
        const auto folder = open_file(main ? main->sandbox.parent() : task.folder.path(), O_PATH);
        auto stream = folder ? connect_in(*folder, TaskFolder::control_socket) : Failure(folder.error());
        if (!stream && stream.error().code != ENOENT && stream.error().code != ECONNREFUSED)
            return Failure(stream.error());
        if (!stream) continue;
        auto link = std::make_unique<protocol::SupervisorLink>(std::move(*stream));
        link->send(protocol::Hello{});
        return link;
    }
    return nullptr;
}

Result<Strings> stop_task(const Task& task) {
    // A supervisor that was ending anyway hangs up without a word, and a loop takes a moment more than its sandbox.
    Strings summary;
    while (const auto supervisor = TRY(reach_supervisor(task))) {
        supervisor->send(protocol::Stop{SIGTERM});
        const auto finished = supervisor->expect<protocol::Finished>(protocol::for_ever);
        if (finished) summary = finished->summary;
        if (!finished && finished.error().code != EPIPE) return Failure(finished.error());
    }
    return summary;
}

Failure not_running(const Task& task) {
    return refuse(
        "{0} is not running. `berm resume {0}` goes on with it, and `berm log {0} --output` shows what it printed",
        task.name());
}

}  // namespace berm::cli
