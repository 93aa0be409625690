#include "task/store.hpp"

#include "base/tree.hpp"
#include "workspace/digest.hpp"

namespace berm {

Store Store::of_repository(const Path& data, const Path& common_directory) {
    return Store(data / "repositories" / digest_of({common_directory.str()}));
}

std::vector<Store> Store::all(const Path& data) {
    std::vector<Store> stores;
    for (const auto& name : names_in(data / "repositories")) stores.emplace_back(data / "repositories" / name);
    return stores;
}

Result<> Store::make(const Path& common_directory) const {
    if (exists(folder_ / "repository")) return {};
    // Closed to other users, since a task chooses the modes of its files, setuid included.
    TRY(make_folders(folder_, 0700));
    // A folder inherits a setgid parent's group, and an overlay cannot copy up files of another group.
    TRY(check(chmod(folder_.c_str(), 0700), "protect", folder_.str()));
    TRY(make_folders(folder_ / "tasks", 0700));
    return write_file(folder_ / "repository", common_directory.str());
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
    if (!exists(path_of(name) / "task.json"))
        return fail("this repository has no task named {}. `berm ls` lists them", name);
    return Task::load(path_of(name));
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
            if (!task) {
                // There is no telling what it needs.
                const auto all = store.in_slot("");
                return std::set<LayerId>(all.begin(), all.end());
            }
            if (!task->record.unexported) continue;
            const auto& given = *task->record.unexported;
            for (const auto& repository : given.repositories) in_use.insert(repository.layer);
            in_use.insert(given.carried_layers.begin(), given.carried_layers.end());
        }
        return in_use;
    });
}

}  // namespace berm
