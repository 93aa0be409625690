#include "task/store/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

// An inode's number is used again, but not with the same time of birth. Empty where the disk keeps no such time.
std::string identity_of_folder(const Path& folder) {
    struct statx status{};
    if (statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 ||
        (status.stx_mask & STATX_BTIME) == 0)
        return {};
    return fmt::format("{} {}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

Result<> note_repository(const Path& store, const Path& common_directory) {
    TRY(write_file(store / "identity", identity_of_folder(common_directory)));
    return replace_file(store / "repository", common_directory.str(), Durability::cached);
}

}  // namespace

Store Store::of_repository(const Path& data, const Path& common_directory) {
    // A name is taken if the repository that was here has moved away with its store.
    for (Strings key{common_directory.str()};; key.emplace_back("again")) {
        const auto folder = data / "repositories" / digest_of(key);
        const auto moved = read_link(folder);
        Store store(moved ? folder.parent() / *moved : folder);
        const auto owner = store.repository();
        if (owner == common_directory || (owner.empty() && !moved)) return store;
    }
}

std::vector<Store> Store::all(const Path& data) {
    std::vector<Store> stores;
    for (const auto& name : names_in(data / "repositories")) {
        if (!read_link(data / "repositories" / name)) stores.emplace_back(data / "repositories" / name);
    }
    return stores;
}

bool Store::was_made_for(const Path& common_directory) const {
    const auto identity = contents_of(folder_ / "identity");
    return !identity.empty() && identity == identity_of_folder(common_directory);
}

bool Store::is_same_folder(const Path& one, const Path& other) {
    return identity_of_folder(one) == identity_of_folder(other);
}

Result<> Store::hand_over(const Store& unmade, const Path& common_directory) const {
    if (!read_link(unmade.folder_)) {
        TRY(remove_tree(unmade.folder_));
        TRY(check(symlink(folder_.name().c_str(), unmade.folder_.c_str()), "make the link", unmade.folder_.str()));
    }
    return note_repository(folder_, common_directory);
}

Result<Fd> Store::take_turn_at_checkout() const {
    auto turn = TRY(open_file(folder_ / "checkout.lock", O_RDWR | O_CREAT));
    if (flock(turn.get(), LOCK_EX | LOCK_NB) == 0) return turn;
    say("waiting for another merge in this repository");
    TRY(check(TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX)), "lock", folder_.str()));
    return turn;
}

Result<> Store::make(const Path& common_directory) const {
    if (is_made()) return {};
    // Closed to other users, since a task chooses the modes of its files, setuid included.
    TRY(make_folders(folder_, 0700));
    // A folder inherits a setgid parent's group, and an overlay cannot copy up files of another group.
    TRY(check(chmod(folder_.c_str(), 0700), "protect", folder_.str()));
    TRY(make_folders(folder_ / "tasks", 0700));
    return note_repository(folder_, common_directory);
}

Strings Store::task_names() const {
    auto names = names_in(folder_ / "tasks");
    std::erase_if(names, [&](const auto& name) { return !exists(path_of(name) / "task.json"); });
    return names;
}

Strings Store::unstarted_names() const {
    auto names = names_in(folder_ / "tasks");
    std::erase_if(names, [&](const auto& name) { return exists(path_of(name) / "task.json"); });
    return names;
}

Result<Task> Store::load(std::string_view name) const {
    if (name.starts_with("agent/")) name.remove_prefix(6);
    TRY(TaskName::parse(name));
    if (exists(path_of(name) / "task.json")) return Task::load(path_of(name));
    if (const auto notice = notice_of_start(name)) return fail("{}", *notice);
    return fail("this repository has no task named {}. `berm ls` lists them", name);
}

std::optional<std::string> Store::notice_of_start(std::string_view name) const {
    if (!exists(path_of(name) / "log.jsonl")) return std::nullopt;
    if (const auto folder = TaskFolder::open(path_of(name)); !folder || !folder->is_running()) return std::nullopt;
    return fmt::format("{} is still starting. Wait for it, or end it with Ctrl-C where it was started", name);
}

Result<std::optional<TaskFolder>> Store::claim(const TaskName& name) const {
    const auto path = path_of(name.str());
    TRY(make_folders(path, 0700));
    auto folder = TRY(TaskFolder::open(path));
    if (!folder.lock_for_change() || exists(folder.record_file())) return std::nullopt;
    TRY(folder.mark_running());
    // A killed start or removal may have left these.
    for (const auto& left : names_in(path)) {
        if (path / left != folder.log_file()) TRY(remove_tree(path / left));
    }
    return std::optional(std::move(folder));
}

std::size_t Store::prune_layers(LayerStore::Prune extent) const {
    ScratchFolder::remove_stale(scratch());
    const auto store = layers();
    return store.prune(extent, [&] {
        std::set<LayerId> in_use;
        for (const auto& name : task_names()) {
            const auto task = load(name);
            if (!task && !exists(path_of(name) / "task.json")) continue;  // it has just been removed
            if (!task) {
                // There is no telling which layers an unreadable task needs.
                const auto all = store.in_slot("");
                return std::set<LayerId>(all.begin(), all.end());
            }
            if (!task->record.unexported) continue;
            const auto& given = *task->record.unexported;
            for (const auto& repository : given.repositories) in_use.insert({repository.layer, repository.bases_layer});
            in_use.erase("");
            in_use.insert(given.carried_layers.begin(), given.carried_layers.end());
        }
        return in_use;
    });
}

}  // namespace berm
