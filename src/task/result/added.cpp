#include "task/result/added.hpp"

#include "git/diff.hpp"
#include "task/result/outcome.hpp"
#include "task/result/removal.hpp"

namespace berm {

Result<Part> open_part(const Task& main, const Path& checkout) {
    auto project = Project::around(checkout);
    auto task = project ? project->store.load(main.name().str()) : Failure(project.error());
    if (task && !task->record.main_task) task = fail("its task of that name is another");
    if (!task)
        return fail("cannot open the part of {0} in {1}: {2}. Put that repository back, or run `berm rm {0} --force`",
                    main.name(), checkout, task.error().message);
    task->folder = TRY(main.folder.for_part(task->folder.path()));
    task->is_beside = main.is_beside;
    if (!main.is_beside && !main.folder.is_running()) {
        TRY(task->take_amendments());
        // The sandbox that it was given to never started.
        if (!main.record.unexported && task->record.unexported) {
            task->record.unexported.reset();
            TRY(task->save());
        }
    }
    return Part{std::move(*project), std::move(*task)};
}

Result<std::vector<Part>> added_parts(const Task& main) {
    std::vector<Part> parts;
    if (main.record.throwaway) return parts;
    for (const auto& added : main.record.added) parts.push_back(TRY(open_part(main, added.checkout)));
    return parts;
}

Result<std::vector<PartWork>> added_work_of(Task& main) {
    std::vector<PartWork> all;
    for (auto& [project, task] : TRY(added_parts(main))) {
        auto work = TRY(work_of(project, task));
        auto& added = main.record.added.at(all.size());
        added.result = work.tip;
        added.tree = TRY(tree_of(project.repository.git, work.tip));
        all.push_back({std::move(project), std::move(task), std::move(work)});
    }
    return all;
}

bool has_work(const std::vector<PartWork>& added) {
    return std::ranges::any_of(added, [](const PartWork& part) { return part.work.base != part.work.tip; });
}

Result<Strings> describe_added(const std::vector<PartWork>& added) {
    Strings lines;
    for (const auto& [project, task, work] : added) {
        if (work.base == work.tip) continue;
        const auto stats = TRY(stat_work(project.repository, work, project.store.scratch()));
        lines.push_back(fmt::format("in {}: {}", task.record.checkout, summarize(stats)));
    }
    return lines;
}

bool is_part(const Task& task) {
    return task.record.main_task && status_of(task.folder.log_file()).value_or(FileStatus{}).st_nlink > 1;
}

Result<> remove_added(const Task& main) {
    for (const auto& added : main.record.added) {
        if (const auto part = open_part(main, added.checkout)) TRY(remove_task(part->project, part->task));
    }
    return {};
}

}  // namespace berm
