#include "cli/tasks/looping.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "cli/tasks/taking.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "verdict/gate.hpp"
#include "verdict/loop/driver.hpp"

namespace berm::cli {
namespace {

Result<Collected> show_round(Launched launched) {
    protocol::SupervisorLink supervisor(std::move(launched.supervisor));
    const auto followed = TRY(follow(supervisor, launched.name, Role::driver));
    await_supervisor(launched.process);
    return Collected{followed.status, followed.ended_by_user};
}

Result<> loop_in_background(const Project& project, Task& task) {
    using protocol::Wire;
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    TRY(task.folder.mark_running());
    auto driver = TRY(Child::fork([&] {
        setsid();
        for (int number = 0; number < 3; ++number) dup2(null.get(), number);
        close_inherited();
        const auto green =
            drive_loop(project, task,
                       {{Wire::nothing, Wire::pipe, Wire::with_output}, Attachment::detached, [](Launched launched) {
                            return collect(std::move(launched));
                        }});
        if (!green) task.folder.log(EventKind::task, green.error().message);
        return 0;
    }));
    driver.release();
    announce_detached(task.name());
    return {};
}

}  // namespace

Result<Strings> accepted_in_loop(const Arguments& arguments) {
    auto kinds = TRY(accepted_kinds(arguments));
    for (const auto& kind : kinds) {
        if (kind != name_of(Fault::changed_test) && kind != name_of(Fault::already_failing))
            return fail("--accept: a loop takes changed-test and already-failing. Give {} to `berm merge`", kind);
    }
    return kinds;
}

Result<int> run_loop(const Project& project, Task& task, Attachment attachment) {
    if (attachment == Attachment::attached)
        return TRY(drive_loop(project, task, {wiring_like_ours(), attachment, show_round})) ? 0 : 1;
    TRY(loop_in_background(project, task));
    return 0;
}

}  // namespace berm::cli
