// `ssh`: a shell in a running task, and the way there for ssh clients and editors.

#include <unistd.h>

#include "base/console.hpp"
#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "commands/ssh_config.hpp"
#include "protocol/guest_roles.hpp"
#include "remote/laptop_link.hpp"
#include "task/result/added.hpp"

namespace berm::cli {
namespace {

// An editor runs the ProxyCommand in no particular folder, so every repository is searched. ssh gives the name in
// lower case.
Result<Path> running_task_at(const Host& host, const std::string& wanted) {
    constexpr std::size_t digits_of_store = 8;
    std::map<Path, std::string> found;
    Strings running;
    for (const auto& store : Store::all(host.data)) {
        for (const auto& name : store.task_names()) {
            const auto folder = TaskFolder::open(store.path_of(name));
            if (!folder || !folder->is_running()) continue;
            if (const auto task = store.load(name); task && is_part(*task)) continue;
            const auto real = TRY(real_path(store.folder()));
            const auto unique = fmt::format("{}.{}.berm", name, real.name().substr(0, digits_of_store));
            running.push_back(name + ".berm");
            if (contains(std::array{lower_case(running.back()), lower_case(unique)}, lower_case(wanted)))
                found[TRY(real_path(folder->path()))] = fmt::format("{} for {}", unique, store.repository());
        }
    }
    if (found.size() == 1) return found.begin()->first;
    if (found.empty() && running.empty()) return refuse("no task is running, so there is no {}", wanted);
    if (found.empty()) return refuse("{} is no running task. These are: {}", wanted, some_of(running));
    Strings choices;
    choices.reserve(found.size());
    for (const auto& [folder, choice] : found) choices.push_back(choice);
    return refuse("several running tasks have that name. Connect to {}", join(choices, ", or "));
}

Result<int> become_ssh_server(const std::string& wanted) {
    const auto host = TRY(Host::find());
    const auto folder = TRY(running_task_at(host, wanted));
    const auto task = TRY(Task::load(folder));
    if (!TRY(reach_supervisor(task))) return not_running(task);
    const Strings words{TRY(find_own_program("berm-ssh")).str(), (folder / TaskFolder::control_socket).str(),
                        (host.data / "ssh-host-key").str()};
    remote::ask_for_input();
    execve(words.front().c_str(), pointers_to(words).data(), pointers_to({}).data());
    return system_failure("run", words.front());
}

// berm's own terminal needs no ssh client, and filters all output and shows the task's questions.
Result<int> open_shell(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_change(project, arguments.task()));
    const auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    Strings words{".", environment_variable("TERM")};
    if (!arguments.command.empty()) words.push_back(join(arguments.command, " "));
    supervisor->send(protocol::Spawn{.command = command_for(protocol::GuestRole::shell, words),
                                     .directory = project.directory.str(),
                                     .wiring = wiring_like_ours()});
    return TRY(follow(*supervisor, task.name(), Role::visitor)).status;
}

Result<int> ssh(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto proxy = options.last(ssh_proxy_option);
    if (proxy) {
        TRY(check_ssh_words(arguments));
        return become_ssh_server(*proxy);
    }
    if (options.has(ssh_config_option))
        return print_ssh_config(arguments, options.has(setting::on) ? Strings{"--on", "none"} : Strings{});
    // As for `exec`, the usual statuses are the command's.
    const auto status = open_shell(arguments);
    if (!status) say(status.error().message);
    return status.value_or(exit_status::berm_failed);
}

}  // namespace

Handlers ssh_handlers() {
    return {{"ssh", ssh}};
}

}  // namespace berm::cli
