#include "task/store/project.hpp"

#include "base/console.hpp"
#include "task/store/outside_projects.hpp"

namespace berm {
namespace {

using Pins = std::map<std::string, ObjectId>;

bool pins_a_task_of(const Pins& pins, const Store& store) {
    return std::ranges::any_of(store.task_names(), [&](const std::string& name) {
        const auto pin = pins.find(fmt::format("refs/berm/{}/start", name));
        if (pin == pins.end()) return false;
        const auto task = store.load(name);
        return task && task->record.start == pin->second;
    });
}

// A copy has the same refs as its original, which keeps the store.
Result<bool> is_left_by_its_repository(const Store& store, const Git& git) {
    if (!exists(store.repository())) return true;
    const auto original = git.with_variables({"GIT_DIR=" + store.repository().str()});
    return !pins_a_task_of(TRY(list_refs(original, {"refs/berm"})), store);
}

// A worktree from `berm open` names its git directory by the old path.
void repair_worktrees(const Store& store, const Path& new_directory) {
    const auto old_start = fmt::format("gitdir: {}/", store.repository());
    for (const auto& name : store.task_names()) {
        const auto task = store.load(name);
        if (!task || task->record.worktree.empty()) continue;
        const auto file = task->record.worktree / ".git";
        if (const auto text = contents_of(file); text.starts_with(old_start))
            best_effort(write_file(file, fmt::format("gitdir: {}/{}", new_directory, text.substr(old_start.size()))));
    }
}

// If a repository has no store at its path but was moved or renamed, its old store is claimed for it.
Result<Store> find_store(const Path& data, const Repository& repository) {
    const auto& directory = repository.common_directory;
    auto own = Store::of_repository(data, directory);
    const auto others = own.is_made() ? std::vector<Store>{} : Store::all(data);
    if (others.empty()) return own;
    // A move to another disk changes the folder's identity, but not its refs.
    const auto pins = TRY(list_refs(repository.git, {"refs/berm"}));
    for (const auto& store : others) {
        // The store may be this repository's own, which a full disk or another command has left half made.
        if (!store.is_made()) continue;
        const bool is_ours = store.was_made_for(directory)
                                 ? !Store::is_same_folder(store.repository(), directory)
                                 : pins_a_task_of(pins, store) && TRY(is_left_by_its_repository(store, repository.git));
        if (!is_ours) continue;
        say(fmt::format("this repository has moved from {}, and its tasks have come along", store.repository()));
        repair_worktrees(store, directory);
        TRY(store.hand_over(own, directory));
        return store;
    }
    return own;
}

}  // namespace

Result<Project> Project::here() {
    return around(".");
}

Result<Project> Project::around(const Path& folder) {
    auto host = TRY(Host::find());
    auto directory = TRY(real_path(folder));
    auto plain = plain_folder_around(host, directory);
    auto repository = plain ? std::move(*plain) : Repository::around(directory);
    if (!repository && directory == host.home) {
        return fail("this is your home folder, and a task sees one project only. Go to a project's git repository");
    }
    if (!repository) return Failure(repository.error());
    auto store = TRY(find_store(host.data, *repository));
    return Project{std::move(host), std::move(directory), std::move(*repository), std::move(store)};
}

Result<Project> Project::with_temporary_objects() const {
    if (lasting) return *this;
    TRY(host.make_data_folder());
    TRY(store.make(repository.common_directory));
    return Project{host,  directory, TRY(repository.with_temporary_objects(store.scratch())),
                   store, tiers,     std::make_shared<const Project>(*this)};
}

Repository Project::checkout_of(const TaskRecord& record) const {
    if (record.checkout == repository.top) return repository;
    const auto other = repository.related(record.checkout);
    return other && other->common_directory == repository.common_directory ? *other : repository;
}

}  // namespace berm
