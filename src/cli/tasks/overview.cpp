#include "cli/tasks/overview.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/sockets.hpp"
#include "protocol/terminal_messages.hpp"

namespace berm::cli {
namespace {

// One stuck supervisor must not hide the others.
constexpr Duration patience = std::chrono::seconds(5);

template <class Wanted>
Result<Wanted> ask(const Path& task_folder, const protocol::ToSupervisor& request) {
    protocol::SupervisorLink link(TRY(connect_in(TRY(open_file(task_folder, O_PATH)), TaskFolder::control_socket)));
    link.send(protocol::Hello{});
    link.send(request);
    return link.expect<Wanted>(patience);
}

}  // namespace

std::vector<LiveTask> look_at_tasks(const Host& host, Extent extent) {
    std::vector<LiveTask> tasks;
    for (const auto& store : Store::all(host.data)) {
        for (const auto& name : store.task_names()) {
            const auto folder = store.path_of(name);
            if (extent == Extent::running && !exists(folder / TaskFolder::control_socket)) continue;
            auto task = store.load(name);
            if (!task) continue;
            const auto state = task->state();
            auto& live = tasks.emplace_back(std::move(task->record), state, folder);
            if (extent == Extent::all) live.last_decision = last_decision_in(task->folder.log_file());
            if (state != TaskState::running) continue;
            if (auto status = ask<protocol::Status>(folder, protocol::Inspect{})) live.status = std::move(*status);
        }
    }
    std::ranges::sort(tasks, std::greater{}, [](const LiveTask& task) {
        return std::pair{task.state == TaskState::running, task.record.created};
    });
    return tasks;
}

Result<std::string> send_reply(const LiveTask& task, const protocol::Reply& reply) {
    const auto answer = ask<protocol::Finished>(task.folder, reply);
    if (!answer) return refuse("{} has ended, so {} is no longer waiting", task.record.name, reply.id);
    const auto words = join(answer->summary, " ");
    return answer->status == 0 ? Result<std::string>(words) : refuse("{}", words);
}

}  // namespace berm::cli
