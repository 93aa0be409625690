#include "helpers/guest/containers/shared_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ranges>

#include "base/tree.hpp"

namespace berm::guest {
namespace {

constexpr std::size_t most_shared_files = 500'000;
constexpr Bytes most_shared_bytes{std::uint64_t{8} << 30U};
constexpr const char* arriving_name = ".berm-arriving";
// No shared entry has this mode, so the next comparison sends the sandbox's version, or its absence.
constexpr mode_t disputed = S_IFIFO;

Result<> list_beneath(const Fd& top, const Path& place, std::map<Path, FileStatus>& found, std::uint64_t& bytes) {
    Strings folders;
    if (const auto folder = open_beneath(top, place, O_RDONLY | O_DIRECTORY)) {
        for (const auto& name : list_folder(*folder).value_or(Strings{})) {
            const auto status = status_of(*folder, name);
            const auto kind = status ? status->st_mode & S_IFMT : 0;
            if (name == arriving_name || (kind != S_IFDIR && kind != S_IFREG && kind != S_IFLNK)) continue;
            found[place / name] = *status;
            bytes += status->st_size;
            if (kind == S_IFDIR) folders.push_back(name);
        }
    }
    if (found.size() > most_shared_files || bytes > most_shared_bytes.count)
        return fail("it has over {} files or {}. Mount less of it", most_shared_files, most_shared_bytes);
    for (const auto& name : folders) TRY(list_beneath(top, place / name, found, bytes));
    return {};
}

// A folder that cannot be listed does not prove that its files are gone.
bool is_gone(const Fd& top, const Path& path) {
    const auto opened = open_beneath(top, path, O_PATH | O_NOFOLLOW);
    return !opened && contains(std::array{ENOENT, ENOTDIR, ELOOP}, opened.error().code);
}

// A file's clock is coarse, so a write in the same tick as the last one would leave its stamp as it is.
void outwait_tick(const FileStatus& status) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const auto age = now - std::chrono::nanoseconds(modified_in_nanoseconds(status));
    if (std::chrono::abs(age) < Duration(10)) usleep(10'000);
}

}  // namespace

protocol::SharedFile entry_for(const Path& path, const FileStatus& status) {
    return {path, status.st_mode & (S_IFMT | 01777), status.st_uid, status.st_gid, modified_in_nanoseconds(status)};
}

Result<> send_shared_file(const Fd& file, protocol::SharedFile entry, const SendFile& send) {
    for (entry.bytes = TRY(read_some(file.get()));;) {
        auto next = entry.bytes.empty() ? "" : TRY(read_some(file.get()));
        entry.has_more = !next.empty();
        TRY(send(entry));
        if (!entry.has_more) return {};
        entry.bytes = std::move(next);
    }
}

SharedFolder::Stamp SharedFolder::Stamp::of(const std::optional<FileStatus>& status) {
    if (!status) return {};
    if (S_ISDIR(status->st_mode)) return {status->st_mode};
    return {status->st_mode, status->st_size, modified_in_nanoseconds(*status), status->st_ino};
}

Result<> SharedFolder::send_changes(const SendFile& send) {
    const auto top = open_file(top_, O_RDONLY | O_DIRECTORY);
    if (!top) return {};  // as with a mount, the other side keeps what it has
    Listing now;
    std::uint64_t bytes = 0;
    TRY(list_beneath(*top, {}, now, bytes));
    if (const auto own = status_of(*top, "."); own && side_ == Side::sandbox) now[{}] = *own;
    std::vector<Path> gone;
    std::erase_if(known_, [](const auto& entry) { return entry.second.mode == 0; });
    for (const auto& path : std::views::keys(known_)) {
        if (!now.contains(path) && is_gone(*top, path)) gone.push_back(path);
    }
    for (; !gone.empty(); gone.pop_back()) {
        TRY(send({gone.back()}));
        known_.erase(gone.back());
    }
    for (const auto& [path, status] : now) {
        if (known_[path] != Stamp::of(status)) TRY(send_entry(*top, path, status, send));
    }
    return {};
}

Result<> SharedFolder::send_entry(const Fd& top, const Path& path, const FileStatus& status, const SendFile& send) {
    auto entry = entry_for(path, status);
    if (S_ISREG(status.st_mode)) {
        outwait_tick(status);
        const auto file = open_beneath(top, path, O_RDONLY | O_NONBLOCK);
        if (!file) return {};
        TRY(send_shared_file(*file, std::move(entry), send));
    } else {
        if (S_ISLNK(status.st_mode)) entry.bytes = read_link(top, path.str()).value_or("");
        if (S_ISLNK(status.st_mode) && entry.bytes.empty()) return {};
        TRY(send(entry));
    }
    known_[path] = Stamp::of(status);
    return {};
}

Result<> SharedFolder::take_piece(const Fd& folder, const protocol::SharedFile& change) {
    if (!std::exchange(is_within_file_, change.has_more)) {
        arriving_.close();
        unlinkat(folder.get(), arriving_name, 0);
        arriving_ = TRY(open_beneath(folder, arriving_name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    }
    auto written = write_all(arriving_.get(), change.bytes);
    if (!written || !change.has_more) arriving_.close();
    return written;
}

Result<> SharedFolder::take_change(const protocol::SharedFile& change) {
    const auto top = TRY(open_file(top_, O_PATH | O_DIRECTORY));
    // A container may have put a file in place of a folder that the task still writes to.
    for (auto above = change.path.parent(); side_ == Side::copy && change.mode != 0 && !above.empty();
         above = above.parent()) {
        const auto holder = open_beneath(top, above.parent(), O_PATH | O_DIRECTORY);
        if (holder) unlinkat(holder->get(), above.name().c_str(), 0);  // leaves a folder alone
    }
    const auto folder = change.mode == 0 ? open_beneath(top, change.path.parent(), O_PATH | O_DIRECTORY)
                                         : make_folders_beneath(top, change.path.parent());
    if (!folder && change.mode != 0 && !contains(std::array{ENOTDIR, ELOOP}, folder.error().code))
        return Failure(folder.error());
    if (!folder) {
        known_[change.path] = {change.mode == 0 ? 0 : disputed};
        return {};
    }
    auto outcome = S_ISREG(change.mode) ? take_piece(*folder, change) : Result<>{};
    if (outcome && change.has_more) return {};
    const auto name = change.path.empty() ? "." : change.path.name();
    if (outcome && (side_ == Side::copy || known_[change.path] == Stamp::of(status_of(*folder, name)))) {
        outcome = put(*folder, name, change);
    } else if (outcome) {
        known_[change.path] = {disputed};
    }
    unlinkat(folder->get(), arriving_name, 0);
    return outcome;
}

Result<> SharedFolder::put(const Fd& folder, const std::string& name, const protocol::SharedFile& change) {
    const auto before = status_of(folder, name);
    const bool was_folder = before && S_ISDIR(before->st_mode);
    const auto checked = [&](int returned) { return check(returned, "write", (top_ / change.path).str()); };
    if (was_folder && !S_ISDIR(change.mode)) {
        // A folder stays while it holds a file of the task's that the containers have never seen.
        if (side_ == Side::copy) TRY(remove_tree(top_ / change.path));
        if (unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR) != 0 && side_ == Side::sandbox) {
            known_[change.path] = {disputed};
            return {};
        }
    } else if (before && !was_folder && !S_ISREG(change.mode)) {
        TRY(checked(unlinkat(folder.get(), name.c_str(), 0)));
    }
    if (change.mode == 0) {
        known_.erase(change.path);
        return {};
    }
    const std::string made = S_ISREG(change.mode) ? arriving_name : name;
    if (S_ISLNK(change.mode)) TRY(checked(symlinkat(change.bytes.c_str(), folder.get(), name.c_str())));
    if (S_ISDIR(change.mode) && !was_folder) TRY(checked(mkdirat(folder.get(), name.c_str(), 0700)));
    // An engine with one user cannot give files away, and the sandbox has one user.
    if (side_ == Side::copy) {
        const bool keeps_owner = before && known_[change.path].mode != 0;
        best_effort(fchownat(folder.get(), made.c_str(), keeps_owner ? before->st_uid : change.user,
                             keeps_owner ? before->st_gid : change.group, AT_SYMLINK_NOFOLLOW));
    }
    const auto mode = (change.mode & 01777) | (S_ISDIR(change.mode) && side_ == Side::sandbox ? 0700 : 0);
    if (!S_ISLNK(change.mode)) TRY(checked(fchmodat(folder.get(), made.c_str(), mode, 0)));
    set_modified(folder, made, change.modified);
    const auto stamp = Stamp::of(status_of(folder, made));
    if (made != name) TRY(checked(renameat(folder.get(), arriving_name, folder.get(), name.c_str())));
    known_[change.path] = stamp;
    return {};
}

}  // namespace berm::guest
