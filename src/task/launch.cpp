#include "task/launch.hpp"

#include "base/console.hpp"
#include "config/path_presets.hpp"
#include "config/planner.hpp"
#include "task/agent_launch.hpp"
#include "task/conversation.hpp"
#include "task/gates.hpp"
#include "task/outcome.hpp"
#include "task/planning.hpp"
#include "task/project_file.hpp"
#include "task/refresh.hpp"
#include "task/removal.hpp"
#include "task/setup.hpp"
#include "task/supervisor.hpp"
#include "task/task_files.hpp"

namespace berm {
namespace {

constexpr const char* prompt_file = "/etc/berm/prompt";

Result<Plan> plan_requested(const Project& project, const Repository& repository, const Configuration& configuration,
                            const LaunchRequest& request, const Path& directory) {
    const bool is_attended = request.wiring.has_terminal() || request.attachment == Attachment::detached;
    auto plan = TRY(plan_for(project, repository, configuration, request.command, directory, is_attended));
    if (request.round) {
        append(plan.environment, request.round->environment);
        plan.environment.push_back(fmt::format("BERM_PROMPT_FILE={}", prompt_file));
        plan.system_files.push_back({prompt_file, request.round->prompt});
    }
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
    best_effort(keep_conversation(task));
    auto cleared = TRY(find_tier(task.record.isolation))->discard(task.sandbox());
    --task.record.sandbox_number;
    return cleared;
}

Result<WorkspaceRequest> workspace_for(const Options& options, const Repository& repository) {
    return WorkspaceRequest{.requested = TRY(requested_from_project(options, repository.top)),
                            .hidden = hidden_by(options, repository.top),
                            .frozen = frozen_by(options, repository.top)};
}

Result<std::optional<BranchWish>> branches_wished(const Options& options, bool starts_at_checkout,
                                                  const std::optional<std::string>& started_on) {
    if (starts_at_checkout && !options.is_on("untrusted"))
        return std::optional(BranchWish{started_on, options.all("branch")});
    if (options.has("branch"))
        return fail("--branch: a task that is untrusted or has --from sees only its start. Leave one of them out");
    return std::nullopt;
}

// The record has setup's notices, if any.
void note_start(TaskRecord& record, const Configuration& configuration, const Workspace& workspace) {
    record.configured = configuration.from_files;
    record.notices.insert(record.notices.begin(), configuration.notices.begin(), configuration.notices.end());
    append(record.notices, workspace.notices);
}

// The task must be able to mend a manifest that it broke.
Result<LayerId> setup_to_go_on_with(const TaskContext& context, const ObjectId& commit) {
    auto& record = context.task.record;
    auto layer = ensure_setup(context, record.start, commit, SetupFor::work);
    if (layer || layer.error().code != setup_failed) return layer;
    if (commit != record.start) {
        record.notices.push_back(
            fmt::format("{} on the task's own changes, so it goes on with the start's dependencies",
                        cut(layer.error().message, '\n').first));
        layer = ensure_setup(context, record.start, record.start, SetupFor::work);
    }
    return layer ? layer : Failure(say_setup_output(layer.error()));
}

// It must also be able to undo a change that the gate would refuse.
Result<> thaw_what_changed(WorkspacePlan& workspace, const Repository& repository, const Work& work) {
    if (workspace.frozen.empty()) return {};
    std::set<Path> changed;
    for (const auto& change : TRY(changes_between(repository.git, work.base, work.tip))) {
        for (auto path = change.path; !path.empty() && changed.insert(path).second;) path = path.parent();
    }
    std::erase_if(workspace.frozen, [&](const Path& root) { return changed.contains(root); });
    return {};
}

// A name without a slash is often meant for a file that does not exist yet.
Strings frozen_in_vain(const Options& typed, const Path& project) {
    auto lines = typed.all("freeze");
    std::erase_if(lines, [&](const std::string& line) {
        return !contains(line, '/') || line.find_first_of("*?[!\\") != std::string::npos || exists(project / line) ||
               (project.contains(line) && exists(line));
    });
    return lines;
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
    auto orders = fmt::format("update {0}start {1}\nupdate {0}sandbox {2}\n", prefix, record.start, own.start);
    if (own.stands_for) orders += fmt::format("update {}real {}\n", prefix, *own.stands_for);
    for (const auto& base : own.bases)
        orders += fmt::format("update {}bases/{} {}\n", prefix, &base - own.bases.data(), base);
    TRY(repository.git.run({"update-ref", "--stdin"}, orders));
    for (const auto& submodule : given.repositories) {
        if (submodule.prefix.empty()) continue;
        if (!contains(record.submodules, submodule.prefix)) record.submodules.push_back(submodule.prefix);
        const auto git = TRY(Repository::at(repository.top / submodule.prefix)).git;
        TRY(set_ref(git, prefix + "start", submodule.start));
        if (submodule.stands_for) TRY(set_ref(git, prefix + "real", *submodule.stands_for));
    }
    return {};
}

Result<Launched> hand_over(Supervision supervision, const LaunchRequest& request) {
    auto& record = supervision.task.record;
    ++record.sandbox_number;
    record.isolation = supervision.tier.name();
    record.exit_code.reset();
    record.allowed_later.clear();
    note_places(record, supervision.plan, supervision.project.host);
    supervision.state = supervision.task.sandbox();
    if (request.logs_in) supervision.purpose = Purpose::login;
    if (request.round) {
        supervision.purpose = Purpose::round;
        supervision.plan.limits.timeout = within_deadline(std::nullopt, request.round->deadline);
    }
    return start_supervisor(std::move(supervision));
}

struct Begun {
    const Tier* tier;
    Task task;
    Plan plan;
    Fd layer_lease;
    bool layers_grew;
};

Result<Begun> begin(const Project& project, const NewTask& wanted, const Configuration& configuration,
                    const LaunchRequest& request) {
    const auto& repository = project.repository;
    const auto& options = configuration.options;
    const auto* tier = TRY(ready_tier(tier_wish(project.host, options)));
    auto plan = TRY(plan_requested(project, repository, configuration, request, project.directory));
    const auto fitted = TRY(fit_requested_agent(plan, project.host, options, request, false));
    auto workspace_request = TRY(workspace_for(options, repository));
    if (wanted.from) workspace_request.from = TRY(commit_named(repository, "--from", *wanted.from));
    workspace_request.base_branches = TRY(branches_wished(options, !wanted.from, std::nullopt));
    const bool is_from_foreign = workspace_request.from && TRY(is_foreign(repository, *workspace_request.from));

    auto layers = project.store.layers();
    auto lease = TRY(layers.lease());
    auto claimed = TRY(claim_name(project, wanted));
    workspace_request.branch = claimed.name.branch();
    // The start is known only once the workspace is under way, and setup needs a task to run in.
    std::optional<Task> task;
    const auto make_task = [&](const ObjectId& start) {
        task.emplace(std::move(claimed.folder),
                     TaskRecord{claimed.name, start, time_now(), repository.top, project.directory, request.command,
                                request.options, wanted.throwaway});
        task->record.isolation = tier->name();
        task->record.start_is_foreign = is_from_foreign;
    };
    if (options.has("setup")) {
        workspace_request.set_up = [&](const ObjectId& start) {
            make_task(start);
            return setup_to_go_on_with({project, repository, *task, configuration}, start);
        };
    }
    auto workspace = prepare_workspace(layers, repository, workspace_request);
    if (!workspace) {
        best_effort(remove_task_folder(task ? task->folder : claimed.folder));
        return Failure(workspace.error());
    }
    if (!task) make_task(workspace->given.repositories.front().real_start());
    if (auto pinned = wanted.throwaway ? Result<>{} : pin_starts(repository, task->record, workspace->given); !pinned) {
        best_effort(remove_task(project, *task));
        return Failure(pinned.error());
    }
    note_start(task->record, configuration, *workspace);
    if (workspace_request.base_branches) task->record.started_on = workspace->started_on;
    if (const auto idle = frozen_in_vain(request.options, repository.top); !idle.empty())
        task->record.notices.push_back("--freeze names what the checkout does not have, from its top: " +
                                       some_of(idle));
    note_agent(task->record, request, plan, fitted);
    plan.workspace = std::move(workspace->plan);
    task->record.unexported = std::move(workspace->given);
    return Begun{tier, std::move(*task), std::move(plan), std::move(lease), layers.has_grown() || options.has("setup")};
}

}  // namespace

Result<ObjectId> commit_named(const Repository& repository, std::string_view option, const std::string& revision) {
    if (auto commit = TRY(find_commit(repository.git, revision))) return *commit;
    return fail("{}: '{}' names no commit of this repository. Give a branch, a tag or a commit id", option, revision);
}

Result<Task> begin_task(const Project& project, const NewTask& wanted, const Configuration& configuration,
                        const LaunchRequest& request) {
    auto task = TRY(begin(project, wanted, configuration, request)).task;
    task.record.unexported.reset();
    TRY(task.save());
    return task;
}

Result<Launched> launch_new(const Project& project, const NewTask& wanted, const Configuration& configuration,
                            const LaunchRequest& request) {
    auto begun = TRY(begin(project, wanted, configuration, request));
    tell_early(request, begun.task.record, configuration);
    return hand_over({project, *begun.tier, begun.task, std::move(begun.plan), wiring_for(request), request.attachment,
                      std::move(begun.layer_lease), begun.layers_grew},
                     request);
}

Result<Launched> launch_resumed(const Project& project, Task& task, const std::optional<std::string>& onto,
                                const LaunchRequest& request) {
    TRY(hold_settled(project, task));
    auto& record = task.record;
    if (record.throwaway)
        return fail("{0} was started with --rm, so nothing of it was kept. Remove it with `berm rm {0}`", task.name());
    const auto repository = project.checkout_of(record);
    TRY(clear_killed_start(task));
    // A round starts afresh: the failure is all that it needs, and a long conversation makes a model worse.
    const bool continues = has_conversation(task.folder) && !request.round;
    const auto again = TRY(request_to_resume(record, request, continues));
    auto configuration = TRY(configure(project, repository, again.options));
    keep_earlier_gates(configuration, record.configured);
    const auto& options = configuration.options;
    const auto directory = repository.top.contains(record.directory) ? record.directory : repository.top;
    const auto* tier = TRY(ready_tier(tier_wish(project.host, options, record.isolation)));
    auto plan = TRY(plan_requested(project, repository, configuration, again, directory));
    const auto fitted = TRY(fit_requested_agent(plan, project.host, options, again, continues));
    // The task must be able to mend a service that it broke.
    plan.services_may_fail = true;
    for (const auto& path : plan.kept_in_home) {
        if (const auto kept = kept_path(task.folder, path); exists(kept)) plan.moved_into_home.push_back({kept, path});
    }
    auto workspace_request = TRY(workspace_for(options, repository));
    workspace_request.branch = task.name().branch();
    workspace_request.base_branches = TRY(branches_wished(options, record.started_on.has_value(), record.started_on));
    const auto target = onto ? std::optional(TRY(commit_named(project.repository, "--onto", *onto))) : std::nullopt;
    const auto tip = TRY(refresh_branch(project, task, target));
    workspace_request.from = tip;

    auto layers = project.store.layers();
    auto lease = TRY(layers.lease());
    TRY(task.folder.mark_running());
    record.notices.clear();
    const TaskContext context{project, repository, task, configuration,
                              request.round ? request.round->deadline : std::nullopt};
    if (options.has("setup"))
        workspace_request.set_up = [&](const ObjectId& commit) { return setup_to_go_on_with(context, commit); };
    auto workspace = TRY(prepare_workspace(layers, repository, workspace_request));
    TRY(thaw_what_changed(workspace.plan, repository, {record.start, tip}));
    TRY(pin_starts(repository, record, workspace.given));
    record.checkout = repository.top;
    record.options = again.options;
    note_start(record, configuration, workspace);
    note_agent(record, again, plan, fitted);
    TRY(offer_task_files(task, workspace_request, workspace.plan, workspace.given, layers));
    plan.workspace = std::move(workspace.plan);
    record.unexported = std::move(workspace.given);
    if (!request.round) tell_early(again, record, configuration);
    if (!record.conflicts.empty()) plan.environment.push_back("BERM_CONFLICTS=" + join(record.conflicts, "\n"));
    return hand_over({project, *tier, task, std::move(plan), wiring_for(again), request.attachment, std::move(lease),
                      layers.has_grown()},
                     again);
}

}  // namespace berm
