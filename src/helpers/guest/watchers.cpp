#include "helpers/guest/watchers.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>
#include "base/files.hpp"

namespace berm::guest {

void Reads::watch(const Path& top) {
    if (top.empty()) return;
    events_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    watch_ = loop_.watch(events_.get(), POLLIN, [this] { take_events(); });
    add_folder(top, {});
}

void Reads::add_folder(const Path& top, const Path& folder) {
    for (const auto& name : names_in(top / folder)) {
        if (is_real_folder(top / folder / name) && events_) add_folder(top, folder / name);
    }
    const int number = inotify_add_watch(events_.get(), (top / folder).c_str(), IN_OPEN | IN_MOVED_FROM);
    if (number < 0) return lose_count();
    folders_[number] = folder;
}

void Reads::take_events() {
    while (events_) {
        const auto bytes = read_some(events_.get()).value_or("");
        if (bytes.empty()) return;
        inotify_event event{};
        for (std::size_t at = 0; at + sizeof event <= bytes.size(); at += sizeof event + event.len) {
            std::memcpy(&event, &bytes[at], sizeof event);
            if ((event.mask & IN_Q_OVERFLOW) != 0 || size_ > protocol::largest_frame / 2) return lose_count();
            // A folder's opening is told to its parent too.
            if (event.mask == (IN_OPEN | IN_ISDIR)) {
                if (event.len == 0) note(folders_[event.wd] / ".");
            } else if (event.len != 0) {
                note(folders_[event.wd] / &bytes[at + sizeof event]);
            }
        }
    }
}

void Reads::note(const Path& path) {
    const auto names = split(path.str(), '/');
    const bool is_of_git = contains(names, ".git");
    // The history is borrowed, so git opens objects/info/alternates before it reads any of it.
    if (is_of_git && !contains(names, "objects") && names.back() != "index") return;
    const auto noted = is_of_git ? ".git" : path.str();
    if (paths_.insert(noted).second) size_ += noted.size() + sizeof(std::uint32_t);
}

void Reads::lose_count() {
    watch_.reset();
    events_.close();
    paths_ = {""};
}

void Reads::report(protocol::HostLink& host) {
    take_events();
    if (events_ || !paths_.empty()) host.send(protocol::FilesRead{{paths_.begin(), paths_.end()}});
}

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
