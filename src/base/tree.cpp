#include "base/tree.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/system.hpp"

namespace berm {
namespace {

// Folders nested deeper than this are moved to the top and removed from there, so that descriptors never run out.
constexpr int deepest_removal = 64;

Result<Fd> open_to_empty(const Fd& parent, const std::string& name) {
    const auto status = status_of(parent, name);
    if (status && S_ISDIR(status->st_mode) && (status->st_mode & S_IRWXU) != S_IRWXU) {
        best_effort(fchmodat(parent.get(), name.c_str(), S_IRWXU, 0));
    }
    return open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
}

Result<> empty_folder(const Fd& top, const Fd& folder, int depth, bool& moved) {
    for (const auto& name : TRY(list_folder(folder))) {
        if (os::unlink_at(folder.get(), name.c_str()) == 0 || errno == ENOENT) continue;
        if (errno != EISDIR) return system_failure("remove", name);
        auto opened = open_to_empty(folder, name);
        // An overlay that Docker mounted leaves an empty folder of root's.
        if (!opened && unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR) == 0) continue;
        auto inner = TRY(std::move(opened));
        if (depth < deepest_removal) {
            TRY(empty_folder(top, inner, depth + 1, moved));
            TRY(check(unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR), "remove", name));
            close_at_exit(std::move(inner));
        } else {
            const auto unique = fmt::format(".deep-{}", status_of(inner, "").value_or(FileStatus{}).st_ino);
            TRY(check(renameat(folder.get(), name.c_str(), top.get(), unique.c_str()), "remove", name));
            moved = true;
        }
    }
    return {};
}

Result<Fd> emptied(const Fd& parent, const std::string& name) {
    auto top = TRY(open_to_empty(parent, name));
    for (bool moved = true; moved;) {
        moved = false;
        TRY(empty_folder(top, top, 0, moved));
    }
    return top;
}

Result<> copy_file(const Path& from, const Path& to, mode_t mode) {
    const auto source = TRY(open_file(from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    const auto copy = TRY(open_file(to, O_WRONLY | O_CREAT | O_EXCL, mode));
    if (TRY(os::copy_in_kernel(source, copy, from))) return {};
    for (auto piece = TRY(read_some(source.get())); !piece.empty(); piece = TRY(read_some(source.get())))
        TRY(write_all(copy.get(), piece));
    return {};
}

}  // namespace

Result<> remove_tree(const Path& path) {
    if (os::unlink_at(AT_FDCWD, path.c_str()) == 0 || errno == ENOENT) return {};
    if (errno != EISDIR) return system_failure("remove", path.str());
    const auto parent = TRY(open_file(path.parent(), O_PATH | O_DIRECTORY));
    auto top = TRY(emptied(parent, path.name()));
    TRY(check(rmdir(path.c_str()), "remove", path.str()));
    close_at_exit(std::move(top));
    return {};
}

Result<> remove_tree(const Fd& folder, const std::string& name) {
    if (os::unlink_at(folder.get(), name.c_str()) == 0 || errno == ENOENT) return {};
    if (errno != EISDIR) return system_failure("remove", name);
    auto top = TRY(emptied(folder, name));
    TRY(check(unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR), "remove", name));
    close_at_exit(std::move(top));
    return {};
}

Result<> copy_tree(const Path& from, const Path& to, const std::function<void()>& on_entry) {
    const auto status = status_of(from);
    if (!status) return errno == ENOENT ? Result<>{} : system_failure("copy", from.str());
    if (on_entry) on_entry();
    const auto present = status_of(to);
    if (present && !(S_ISDIR(present->st_mode) && S_ISDIR(status->st_mode))) TRY(remove_tree(to));

    if (S_ISDIR(status->st_mode)) {
        TRY(make_folders(to, (status->st_mode & 0777) | S_IRWXU));
        const auto names = TRY(list_folder(TRY(open_file(from, O_RDONLY | O_DIRECTORY | O_NOFOLLOW))));
        for (const auto& name : names) TRY(copy_tree(from / name, to / name, on_entry));
    } else if (S_ISREG(status->st_mode)) {
        TRY(copy_file(from, to, status->st_mode & 0777));
    } else if (S_ISLNK(status->st_mode)) {
        const auto text = TRY(read_link(from));
        TRY(check(symlink(text.c_str(), to.c_str()), "make the link", to.str()));
    } else {
        return {};
    }
    const std::array times{status->st_atim, status->st_mtim};
    return check(utimensat(AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "set the time of", to.str());
}

Result<> move_tree(const Path& from, const Path& to) {
    // Renaming a folder needs the right to write to that folder.
    if (const auto status = status_of(from); status && S_ISDIR(status->st_mode))
        chmod(from.c_str(), (status->st_mode & 0777) | S_IRWXU);
    TRY(make_folders(to.parent()));
    return check(rename(from.c_str(), to.c_str()), "move", from.str());
}

void walk_tree(const Fd& folder, const std::function<void(const std::string&, const FileStatus&)>& visit) {
    struct Level {
        Fd folder;
        Strings names;
    };
    std::vector<Level> open_levels;
    const auto enter = [&](const Fd& parent, const Path& name) {
        auto opened = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
        if (!opened) return;
        auto names = list_folder(*opened).value_or(Strings{});
        open_levels.push_back({std::move(*opened), std::move(names)});
    };
    enter(folder, {});
    while (!open_levels.empty()) {
        auto& level = open_levels.back();
        if (level.names.empty()) {
            open_levels.pop_back();
            continue;
        }
        const auto name = std::move(level.names.back());
        level.names.pop_back();
        const auto status = status_of(level.folder, name);
        if (!status) continue;
        visit(name, *status);
        if (S_ISDIR(status->st_mode)) enter(level.folder, name);
    }
}

bool is_whiteout(const FileStatus& status) {
    return S_ISCHR(status.st_mode) && status.st_rdev == 0;
}

Result<> make_whiteout(const Path& path) {
    TRY(make_folders(path.parent()));
    return check(mknod(path.c_str(), S_IFCHR, 0), "mark as deleted", path.str());
}

Result<ScratchFolder> ScratchFolder::make_in(const Path& parent) {
    TRY(make_folders(parent, 0700));
    // Another process may find the folder before it is locked, and remove it.
    while (true) {
        auto name = fmt::format("{}/{}-XXXXXX", parent, getpid());
        if (mkdtemp(name.data()) == nullptr) return system_failure("make a folder in", parent.str());
        auto lock = open_file(name, O_RDONLY | O_DIRECTORY);
        if (!lock && lock.error().code != ENOENT) return Failure(lock.error());
        if (lock) TRY(check(TEMP_FAILURE_RETRY(flock(lock->get(), LOCK_SH)), "lock", name));
        if (lock && exists(name)) return ScratchFolder(name, std::move(*lock));
    }
}

void ScratchFolder::remove_stale(const Path& parent) {
    for (const auto& name : names_in(parent)) {
        const auto lock = open_file(parent / name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        if (lock && flock(lock->get(), LOCK_EX | LOCK_NB) == 0) best_effort(remove_tree(parent / name));
    }
}

ScratchFolder::~ScratchFolder() {
    if (!path_.empty()) best_effort(remove_tree(path_));
}

}  // namespace berm
