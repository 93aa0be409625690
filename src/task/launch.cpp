#include "task/launch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "config/planner.hpp"
#include "task/agent_launch.hpp"
#include "task/conversation.hpp"
#include "task/outcome.hpp"
#include "task/project_file.hpp"
#include "task/refresh.hpp"
#include "task/removal.hpp"
#include "task/supervisor.hpp"
#include "workspace/private_git.hpp"

namespace berm {
namespace {

Result<Plan> plan_for(const Project& project, const Repository& repository, const Configuration& configuration,
                      const LaunchRequest& request, const Path& directory) {
    const bool is_attended = request.wiring.has_terminal() || request.attachment == Attachment::detached;
    auto plan = TRY(make_plan({project.host, configuration, request.command, repository.top, directory,
                               repository.common_directory, is_attended}));
    plan.asking.search_path = repository.git.variable("PATH");
    plan.system_files.push_back(system_git_config(repository));
    TRY(project.store.make(repository.common_directory));
    return plan;
}

// The summary has them too, but may be hours away.
void tell_early(const LaunchRequest& request, const TaskRecord& record, const Configuration& configuration) {
    const bool is_detached = request.attachment == Attachment::detached;
    if (!is_detached && !request.wiring.is_interactive()) return;
    for (const auto& notice : is_detached || request.agent ? record.notices : configuration.notices) say(notice);
}

// It never got on record, and may have taken the conversation with it.
Result<> clear_killed_start(Task& task) {
    ++task.record.sandbox_number;
    keep_conversation(task);
    auto cleared = TRY(find_tier(task.record.isolation))->discard(task.sandbox());
    --task.record.sandbox_number;
    return cleared;
}

Result<WorkspaceRequest> workspace_for(const Options& options, const Repository& repository) {
    return WorkspaceRequest{.requested = TRY(requested_from_project(options, repository.top)),
                            .hidden = Globs::in_project(options.all("hide"), repository.top)};
}

void note_start(TaskRecord& record, const Configuration& configuration, Workspace& workspace) {
    record.configured = configuration.from_files;
    record.unexported = std::move(workspace.given);
    record.notices = configuration.notices;
    append(record.notices, workspace.notices);
}

Result<ObjectId> commit_named(const Repository& repository, std::string_view option, const std::string& revision) {
    if (auto commit = find_commit(repository.git, revision)) return *commit;
    return fail("{}: '{}' names no commit of this repository. Give a branch, a tag or a commit id", option, revision);
}

struct Claimed {
    TaskName name;
    TaskFolder folder;
};

Result<Claimed> claim_name(const Project& project, const NewTask& wanted) {
    // A throwaway task makes no branch, and starts sooner for not asking.
    const auto branches = wanted.throwaway ? std::map<std::string, ObjectId>{}
                                           : TRY(list_refs(project.repository.git, {"refs/heads/agent"}));
    if (branches.contains("refs/heads/agent")) {
        return fail(
            "the branch `agent` keeps git from making branches named agent/NAME. Rename it: `git branch -m agent "
            "other`");
    }
    for (int attempt = 0;; ++attempt) {
        auto name = wanted.name.value_or(TaskName::generate(attempt));
        const bool has_branch =
            std::ranges::any_of(branches, [&](const auto& ref) { return Path(name.branch_ref()).contains(ref.first); });
        auto folder = has_branch ? std::nullopt : TRY(project.store.claim(name));
        if (folder) return Claimed{std::move(name), std::move(*folder)};
        if (!wanted.name) continue;
        if (!exists(project.store.path_of(name.str())))
            return fail("the branch {} exists already. Choose another name", name.branch());
        return fail(
            "a task named {0} exists already. Choose another name, go on with `berm resume {0}`, or remove it with "
            "`berm rm {0}`",
            name);
    }
}

// The user may rewrite history and collect garbage while the task runs.
Result<> pin_starts(const Repository& repository, TaskRecord& record, const Given& given) {
    const auto prefix = record.name.pin_prefix();
    const auto& own = given.repositories.front();
    TRY(repository.git.run(
        {"update-ref", "--stdin"},
        fmt::format("update {0}start {1}\nupdate {0}sandbox {2}\n", prefix, record.start, own.start) +
            (own.stands_for ? fmt::format("update {}real {}\n", prefix, *own.stands_for) : "")));
    for (const auto& submodule : given.repositories) {
        if (submodule.prefix.empty()) continue;
        if (!contains(record.submodules, submodule.prefix)) record.submodules.push_back(submodule.prefix);
        const auto git = TRY(Repository::at(repository.top / submodule.prefix)).git;
        TRY(set_ref(git, prefix + "start", submodule.start));
        if (submodule.stands_for) TRY(set_ref(git, prefix + "real", *submodule.stands_for));
    }
    return {};
}

Result<Launched> hand_over(Supervision supervision) {
    auto& record = supervision.task.record;
    ++record.sandbox_number;
    record.isolation = supervision.tier.name();
    record.ending = Ending::none;
    record.exit_code.reset();
    record.allowed_later.clear();
    supervision.plan.environment.push_back("BERM_TASK=" + record.name.str());

    auto link = TRY(make_socket_pair());
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    auto supervisor = TRY(Child::fork([&] {
        link.first.close();
        // Out of the terminal's reach, and holding none of the caller's pipes open.
        setsid();
        for (int number = 0; number < 3; ++number) dup2(null.get(), number);
        close_inherited();
        supervise(supervision, std::move(link.second));
        return 0;
    }));
    supervisor.release();
    return Launched{record.name, std::move(link.first)};
}

}  // namespace

Result<Launched> launch_new(const Project& project, const NewTask& wanted, const Configuration& configuration,
                            const LaunchRequest& request) {
    const auto& repository = project.repository;
    const auto* tier = TRY(find_tier(configuration.options.last("isolation").value_or("")));
    auto plan = TRY(plan_for(project, repository, configuration, request, project.directory));
    const auto fitted = TRY(fit_requested_agent(plan, project.host, configuration.options, request, false));
    auto workspace_request = TRY(workspace_for(configuration.options, repository));
    if (wanted.from) workspace_request.from = TRY(commit_named(repository, "--from", *wanted.from));
    auto layers = project.store.layers();
    auto lease = TRY(layers.lease());

    auto claimed = TRY(claim_name(project, wanted));
    workspace_request.branch = claimed.name.branch();
    auto workspace = prepare_workspace(layers, repository, workspace_request);
    if (!workspace) {
        best_effort(remove_task_folder(claimed.folder));
        return Failure(workspace.error());
    }
    Task task{std::move(claimed.folder),
              {claimed.name, workspace->given.repositories.front().real_start(), time_now(), repository.top,
               project.directory, request.command, request.options, wanted.throwaway}};
    if (auto pinned = wanted.throwaway ? Result<>{} : pin_starts(repository, task.record, workspace->given); !pinned) {
        best_effort(remove_task(project, task));
        return Failure(pinned.error());
    }
    plan.workspace = std::move(workspace->plan);
    note_start(task.record, configuration, *workspace);
    note_agent(task.record, request, plan, fitted);
    tell_early(request, task.record, configuration);
    return hand_over({project, *tier, task, std::move(plan), wiring_for(request), request.attachment, std::move(lease),
                      layers.has_grown(), request.logs_in});
}

Result<Launched> launch_resumed(const Project& project, Task task, const std::optional<std::string>& onto,
                                const LaunchRequest& request) {
    TRY(hold_settled(project, task));
    auto& record = task.record;
    if (record.throwaway)
        return fail("{0} was started with --rm, so nothing of it was kept. Remove it with `berm rm {0}`", task.name());
    const auto repository = project.checkout_of(record);
    TRY(clear_killed_start(task));
    const bool continues = has_conversation(task.folder);
    const auto again = TRY(request_to_resume(record, request, continues));
    const auto configuration = TRY(configure(project, repository, again.options));
    const auto directory = repository.top.contains(record.directory) ? record.directory : repository.top;
    const auto* tier = TRY(find_tier(configuration.options.last("isolation").value_or("")));
    auto plan = TRY(plan_for(project, repository, configuration, again, directory));
    const auto fitted = TRY(fit_requested_agent(plan, project.host, configuration.options, again, continues));
    for (const auto& path : plan.kept_in_home) {
        if (const auto kept = kept_path(task.folder, path); exists(kept)) plan.moved_into_home.emplace_back(kept, path);
    }
    auto workspace_request = TRY(workspace_for(configuration.options, repository));
    workspace_request.branch = task.name().branch();

    const auto target = onto ? std::optional(TRY(commit_named(project.repository, "--onto", *onto))) : std::nullopt;
    workspace_request.from = TRY(refresh_branch(project, task, target));
    auto layers = project.store.layers();
    auto lease = TRY(layers.lease());
    auto workspace = TRY(prepare_workspace(layers, repository, workspace_request));
    TRY(pin_starts(repository, record, workspace.given));
    TRY(task.folder.mark_running());

    plan.workspace = std::move(workspace.plan);
    record.checkout = repository.top;
    record.options = again.options;
    note_start(record, configuration, workspace);
    note_agent(record, again, plan, fitted);
    tell_early(again, record, configuration);
    if (!record.conflicts.empty()) plan.environment.push_back("BERM_CONFLICTS=" + join(record.conflicts, "\n"));
    return hand_over({project, *tier, task, std::move(plan), wiring_for(again), request.attachment, std::move(lease),
                      layers.has_grown()});
}

}  // namespace berm
