#include "cli/tasks/selection.hpp"

#include "base/console.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"
#include "task/store/attempts.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {
namespace {

// An attempt that the loop passed over does not stand on the branch's steps, so it is shown against its own start.
Failure no_attempt(const Task& task) {
    Strings ways;
    for (const auto& note : task.record.loop ? task.record.loop->notes : std::vector<StepNote>{}) {
        if (note.work && !note.stuck.empty())
            ways.push_back(fmt::format("`git diff {} {}` shows step {}", note.work->base.brief(),
                                       note.work->tip.brief(), note.number));
    }
    if (ways.empty()) return fail("{} has no failed attempt. Leave --attempt out", task.name());
    return fail("{} passed over its failed attempts, and they are on no branch: {}", task.name(), join(ways, "; "));
}

constexpr const char* no_tasks = "this repository has no tasks. Start one with `berm run -- COMMAND`";

}  // namespace

Result<Task> task_to_look_at(const Project& project, const std::optional<std::string>& name) {
    if (name) return project.store.load(*name);
    const auto views = TRY(view_all(project));
    if (views.empty()) return fail("{}", no_tasks);
    return project.store.load(views.front().record.name.str());
}

Result<Task> task_to_change(const Project& project, const std::optional<std::string>& name) {
    auto task = TRY(only_task_or_named(project, name));
    if (!is_part(task)) return task;
    return fail("{0} is a part of the task in {1}, which --with added this repository to. Run that command there",
                task.name(), task.record.main_task.value().checkout);
}

Result<Task> only_task_or_named(const Project& project, const std::optional<std::string>& name) {
    if (name) return project.store.load(*name);
    const auto names = main_task_names(project.store);
    if (names.empty()) return fail("{}", no_tasks);
    if (names.size() > 1) return fail("there are {} tasks, so name the one you mean: {}", names.size(), some_of(names));
    return project.store.load(names.front());
}

Result<Work> work_to_look_at(const Project& project, Task& task, const Arguments& arguments) {
    if (const auto attempts = TRY(read_attempts(task.folder.path())); attempts && !attempts->chosen)
        say(fmt::format("the work of {0} is in its attempts until one is chosen. `berm compare {0}` lists them",
                        task.name()));
    auto work = TRY(work_of(project, task));
    const auto attempt = TRY(attempt_of(project, task.record));
    const bool wants_attempt = arguments.options.has(attempt_option);
    if (wants_attempt && !attempt) return no_attempt(task);
    if (!wants_attempt && attempt == work.tip) say("no step of the loop passed, so this is its failed attempt");
    return wants_attempt ? Work{work.base, *attempt} : work;
}

Result<> add_verdicts(const Project& project, std::span<TaskView> views) {
    std::map<std::pair<Path, Options::Values>, Result<Configuration>> by_files;
    for (auto& view : views) {
        const auto& record = view.record;
        if (!view.tip) view.attempt = TRY(attempt_of(project, record));
        if (record.verifications.empty() || record.unexported) continue;
        const auto named = files_named_by(record);
        const std::pair files{record.checkout, named.values()};
        if (!by_files.contains(files)) by_files.emplace(files, configure(project, project.checkout_of(record), named));
        const auto& now = by_files.at(files);
        const Gates gates(record, now ? now->from_files : record.configured);
        view.verdict =
            gates.verdict_on(project.repository.git, record, view.tip.value_or(view.attempt.value_or(record.start)));
    }
    return {};
}

Result<std::vector<TaskView>> view_all(const Project& project) {
    std::vector<TaskView> views;
    for (const auto& name : project.store.task_names()) {
        auto task = project.store.load(name);
        if (task) {
            const auto state = task->state();
            views.push_back({std::move(task->record), state});
        } else if (exists(project.store.path_of(name) / "task.json")) {
            say(task.error().message);
        }
    }
    const auto branches = TRY(list_refs(project.repository.git, {"refs/heads/agent"}));
    for (auto& view : views) {
        if (const auto branch = branches.find(view.record.name.branch_ref()); branch != branches.end())
            view.tip = branch->second;
    }
    std::ranges::sort(views, std::greater{}, [](const TaskView& view) { return view.record.created; });
    return views;
}

}  // namespace berm::cli
