#include "helpers/guest/decoys.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "protocol/guest_messages.hpp"

namespace berm::guest {

Result<> Decoys::watch(const Strings& paths) {
    if (paths.empty()) return {};
    auto events = own(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "watch the decoys");
    if (!events) return fail("{}. Close some programs, or raise fs.inotify.max_user_instances", events.error().message);
    events_ = std::move(*events);
    for (std::uint32_t index = 0; index < paths.size(); ++index) {
        const int number = inotify_add_watch(events_.get(), paths[index].c_str(), IN_OPEN | IN_ONESHOT);
        TRY(check(number, "watch the decoy", paths[index]));
        indexes_[number] = index;
    }
    watch_ = loop_.watch(events_.get(), POLLIN, [this] { report_waiting(); });
    return {};
}

void Decoys::report_waiting() {
    // An event on a file has no name after it.
    for (inotify_event event{}; events_ && read(events_.get(), &event, sizeof event) == sizeof event;) {
        if ((event.mask & IN_OPEN) != 0 && indexes_.contains(event.wd))
            host_.send(protocol::DecoyOpened{indexes_[event.wd]});
    }
}

}  // namespace berm::guest
