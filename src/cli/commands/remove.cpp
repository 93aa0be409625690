// `rm` and `gc`: removing the tasks that are named, or all that is no longer needed.

#include "base/console.hpp"
#include "base/tree.hpp"
#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/terminal.hpp"
#include "images/image_store.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"
#include "task/result/removal.hpp"

namespace berm::cli {
namespace {

// git looks through every task's refs to delete any, so tasks go in batches. Each in a batch holds a descriptor.
constexpr std::size_t removed_together = 50;

enum class Holding : std::uint8_t {
    settled,  // so that their work can be looked at
    as_it_is,
    after_stop,
};

// Holds a task, and returns its attempts, held too.
Result<std::vector<Attempt>> hold_with_attempts(const Project& project, Task& main, Holding how) {
    const auto hold = [&](Task& task) -> Result<> {
        if (how == Holding::after_stop) TRY(stop_task(task));
        return how == Holding::settled ? hold_settled(project, task) : task.hold();
    };
    TRY(hold(main));
    auto attempts = attempts_of(main);
    // Attempts that cannot be read stay, as tasks of their own.
    if (!attempts && how != Holding::settled) return std::vector<Attempt>{};
    if (!attempts) return attempts;
    for (auto& attempt : *attempts) TRY(hold(attempt.task));
    return attempts;
}

// The main task comes first, so that a killed removal leaves no task without the attempt that it was given.
void line_up_for_removal(std::vector<Task>& tasks, Task main, std::vector<Attempt> attempts) {
    tasks.push_back(std::move(main));
    for (auto& attempt : attempts) tasks.push_back(std::move(attempt.task));
}

// The review of a main task reads the log of its chosen attempt. Returns the main task of an attempt, held.
Result<std::optional<Task>> check_may_go_alone(const Project& project, const Task& task) {
    const auto membership = read_membership(task.folder.path()).value_or(std::nullopt);
    auto main = membership ? project.store.load(membership->main) : fail("it is no attempt");
    if (!main) return std::nullopt;
    TRY(main->hold());
    if (TRY(read_attempts(main->folder.path())).value_or(Attempts{}).chosen == membership->number) {
        return refuse(
            "{0} is the chosen attempt of {1}. `berm rm {1}` removes both, and `berm compare {1} --choose N` "
            "takes another",
            task.name(), main->name());
    }
    return std::optional(std::move(*main));
}

Result<> remove_one(const Project& project, const std::optional<std::string>& name, bool force) {
    auto task = task_to_change(project, name);
    if (!task && force && name && TaskName::parse(*name) && exists(project.store.path_of(*name))) {
        // The task's record cannot be read. The branch stays, since it may not be this task's.
        const auto folder = TRY(TaskFolder::open(project.store.path_of(*name)));
        if (folder.lock_for_change()) return remove_task_folder(folder);
    }
    if (!task) return Failure(task.error());
    const auto its_main_task = TRY(check_may_go_alone(project, *task));
    if (force) {
        TRY(stop_task(*task));
        if (!exists(task->folder.record_file())) return {};  // it was started with --rm
    }
    auto attempts = TRY(hold_with_attempts(project, *task, force ? Holding::after_stop : Holding::settled));
    if (!force) {
        UsersRefs users_refs(project.repository.git);
        const auto at_stake = TRY(work_at_stake(project, *task, attempts, users_refs));
        if (at_stake && !confirm(fmt::format("{} has {}. Remove it for good?", task->name(), *at_stake))) {
            return refuse("{0} has {1}, so it was kept. `berm rm {0} --force` throws it away", task->name(), *at_stake);
        }
    }
    const auto report = fmt::format("removed {}{}", task->name(),
                                    attempts.empty() ? "" : " and its " + count_of(attempts.size(), "attempt"));
    std::vector<Task> tasks;
    line_up_for_removal(tasks, std::move(*task), std::move(attempts));
    TRY(remove_tasks(project, tasks));
    say(report);
    return {};
}

Result<int> remove(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const bool force = arguments.options.has(rm_force_option);
    if (arguments.tasks.empty()) TRY(remove_one(project, std::nullopt, force));
    int status = 0;
    auto names = arguments.tasks;
    // An attempt goes with its main task.
    std::erase_if(names, [&](const std::string& name) {
        const auto membership =
            TaskName::parse(name) ? read_membership(project.store.path_of(name)).value_or(std::nullopt) : std::nullopt;
        return membership && contains(arguments.tasks, membership->main);
    });
    for (const auto& name : names) {
        const auto removed = remove_one(project, name, force);
        if (removed) continue;
        say(removed.error().message);
        status = std::max(status, removed.error().code == answer_is_no ? 1 : 2);
    }
    return status;
}

class Collector {
public:
    Collector(const Project& project, const Options& options)
        : project_(project),
          users_refs_(project.repository.git),
          all_(options.has(all_option)),
          force_(options.has(gc_force_option)) {}

    void collect() {
        for (const auto* tier : project_.tiers.all) layers_ += tier->clean_up(project_.host.data, all_);
        for (const auto& name : main_task_names(project_.store)) {
            const auto is_chosen = choose(name);
            if (!is_chosen) say(is_chosen.error().message);
            if (!is_chosen.value_or(false)) kept_.push_back(name);
            if (chosen_.size() >= removed_together) remove_chosen();
        }
        remove_chosen();
        for (const auto& store : Store::all(project_.host.data)) {
            const bool ours = store.folder() == project_.store.folder();
            const bool orphaned = !store.repository().empty() && !exists(store.repository());
            for (const auto& name : store.unstarted_names()) {
                const auto folder = TaskFolder::open(store.path_of(name));
                if (!folder || !folder->lock_for_change() || exists(folder->record_file())) continue;
                // The folder is the only sign of the refs that a killed start made, and another repository's refs are
                // for a `gc` there.
                const bool has_no_refs = ours ? unpin(name) : orphaned;
                best_effort(has_no_refs ? remove_task_folder(*folder) : empty_task_folder(*folder));
            }
            layers_ += store.prune_layers((ours && all_) || orphaned ? LayerStore::Prune::all_unused
                                                                     : LayerStore::Prune::superseded);
            if (orphaned) collect_orphan(store);
        }
        layers_ += images::ImageStore(project_.host.data).prune(all_);
    }

    void report(bool as_json) const {
        if (as_json) return print(collection_as_json(removed_, kept_, layers_));
        say(fmt::format("removed {} and {}", count_of(removed_.size(), "task"), count_of(layers_, "cached layer")));
        if (!kept_.empty())
            say(fmt::format(
                "kept, as running, opened or not merged: {}. `berm rm TASK` says what one holds, and removes it",
                some_of(kept_)));
    }

    [[nodiscard]] int status() const { return declined_ ? 1 : 0; }

private:
    [[nodiscard]] bool unpin(const std::string& folder_name) const {
        const auto name = TaskName::parse(folder_name);
        if (!name) return true;
        const auto prefix = name->pin_prefix();
        return delete_refs(project_.repository.git,
                           {prefix + "start", prefix + "sandbox", prefix + "real", prefix + "bases"})
            .has_value();
    }

    Result<bool> choose(const std::string& name) {
        auto task = TRY(project_.store.load(name));
        if (is_part(task)) return false;
        // An opened folder may hold ignored files of the user's.
        if (task.state() == TaskState::running || (!all_ && is_folder(task.record.worktree))) return false;
        auto attempts = TRY(hold_with_attempts(project_, task, all_ && force_ ? Holding::as_it_is : Holding::settled));
        const auto is_opened = [](const Attempt& one) { return is_folder(one.task.record.worktree); };
        if (!all_ && std::ranges::any_of(attempts, is_opened)) return false;
        if (const auto at_stake =
                all_ && force_ ? std::nullopt : TRY(work_at_stake(project_, task, attempts, users_refs_))) {
            if (!all_) return false;
            remove_chosen();  // the answer may never come
            if (!confirm(fmt::format("{} has {}. Remove it for good?", name, *at_stake))) {
                declined_ = true;
                return refuse("{} has {}. `berm gc --all --force` throws that away too", name, *at_stake);
            }
        }
        line_up_for_removal(chosen_, std::move(task), std::move(attempts));
        return true;
    }

    void remove_chosen() {
        const auto tasks = std::exchange(chosen_, {});
        const bool all_went = remove_tasks(project_, tasks).has_value();
        for (const auto& task : tasks) {
            // A task that cannot go must not keep the others. A removed task's name may be another's by now.
            const auto removed = all_went || task.folder.is_removed() ? Result<>{} : remove_task(project_, task);
            if (!removed) say(removed.error().message);
            (removed ? removed_ : kept_).push_back(task.name().str());
        }
    }

    // The repository may only have been moved or unmounted, so work that never came back is not thrown away.
    static void collect_orphan(const Store& store) {
        for (const auto& name : store.task_names()) {
            const auto task = store.load(name);
            if (task && !task->record.unexported && task->record.kept_layers.empty()) continue;
            return say(
                fmt::format("{} is gone, but its task {} has work in {}. Remove that folder when you no longer need it",
                            store.repository(), name, store.folder()));
        }
        if (store.task_names().empty()) best_effort(remove_tree(store.folder()));
    }

    const Project& project_;
    UsersRefs users_refs_;
    bool all_;
    bool force_;
    bool declined_ = false;
    std::vector<Task> chosen_;  // locked, and waiting to be removed
    Strings removed_;
    Strings kept_;
    std::size_t layers_ = 0;
};

Result<int> collect(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    Collector collector(project, arguments.options);
    collector.collect();
    collector.report(arguments.options.has(json_option));
    return collector.status();
}

}  // namespace

Handlers remove_handlers() {
    return {{"rm", remove}, {"gc", collect}};
}

}  // namespace berm::cli
