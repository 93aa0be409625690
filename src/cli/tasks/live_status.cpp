#include "cli/tasks/live_status.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/sockets.hpp"
#include "remote/laptop_link.hpp"
#include "remote/port_sockets.hpp"

namespace berm::cli {
namespace {

// One stuck supervisor must not hide the others.
constexpr Duration supervisor_patience = std::chrono::seconds(5);

template <class Wanted>
Result<Wanted> ask_in_folder(const Path& task_folder, const protocol::ToSupervisor& request) {
    const protocol::SupervisorLink link(
        TRY(connect_in(TRY(open_file(task_folder, O_PATH)), TaskFolder::control_socket)));
    link.send(protocol::Hello{});
    link.send(request);
    return link.expect<Wanted>(supervisor_patience);
}

}  // namespace

std::optional<protocol::Status> status_of_task(const Path& task_folder) {
    auto status = ask_in_folder<protocol::Status>(task_folder, protocol::Inspect{});
    return status ? std::optional(std::move(*status)) : std::nullopt;
}

Result<protocol::Finished> pass_reply(const Path& task_folder, const protocol::Reply& reply) {
    return ask_in_folder<protocol::Finished>(task_folder, reply);
}

Result<> publish_to_laptop(const Path& task_folder, PublishedPort port) {
    const protocol::ChangeNetwork request{.action = protocol::ChangeNetwork::Action::publish,
                                          .word = protocol::ServedPort{port.inner, port.outer}.word()};
    const auto answer = TRY(ask_in_folder<protocol::Finished>(task_folder, request));
    if (answer.status != 0) return fail("{}", join(answer.summary, " "));
    if (!exists(remote::port_socket(task_folder, port)))
        return fail("{} was started on the rig itself, so its port is now on the rig's loopback. `ssh -L` reaches that",
                    task_folder.name());
    remote::show_ports_of(task_folder);
    return {};
}

std::string_view activity_of(TaskState state, const std::optional<protocol::Status>& status) {
    if (state != TaskState::running) return name_of(state);
    if (status && !status->waiting.empty()) return "waiting";
    return status && status->activity.is_idle ? "idle" : "working";
}

Strings port_lines(const TaskName& name, const std::optional<protocol::Status>& status) {
    Strings lines;
    if (!status) return lines;
    for (const auto& port : status->activity.ports) {
        const auto inner = static_cast<unsigned>(port.inner);
        if (port.is_published && remote::laptop() != nullptr) {
            lines.push_back(fmt::format(
                "port {1} of {0} is at 127.0.0.1:{2} while `berm publish {0} {3}` or `berm attach {0}` runs", name,
                inner, static_cast<unsigned>(port.outer), port.word()));
            continue;
        }
        lines.push_back(
            port.is_published
                ? fmt::format("port {} of {} is at 127.0.0.1:{}", inner, name, static_cast<unsigned>(port.outer))
                : fmt::format("{0} has a server on port {1}. To reach it: `berm publish {0} {2}`", name, inner,
                              port.word()));
    }
    for (const auto port : status->activity.missed_host_ports) {
        lines.push_back(
            fmt::format("{0} tried localhost:{1}, but that server is on the host. It needs `--host-port {1}`", name,
                        static_cast<unsigned>(port)));
    }
    return lines;
}

}  // namespace berm::cli
