#include "helpers/guest/reads.hpp"

#include <poll.h>
#include <sys/inotify.h>

#include <cstring>

#include "base/files.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

void Reads::watch(const Path& top) {
    if (top.empty()) return;
    events_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    watch_ = loop_.watch(events_.get(), POLLIN, [this] { take_events(); });
    add_folder(top, {});
}

void Reads::add_folder(const Path& top, const Path& folder) {
    for (const auto& name : names_in(top / folder)) {
        const auto status = status_of(top / folder / name);
        if (events_ && status && S_ISDIR(status->st_mode)) add_folder(top, folder / name);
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

}  // namespace berm::guest
