#include "task/launch/launch.hpp"

#include "remote/laptop_link.hpp"
#include "settings/path_presets.hpp"
#include "task/result/added.hpp"
#include "task/result/gates.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/removal.hpp"
#include "task/result/task_files.hpp"
#include "task/result/task_memory.hpp"

namespace berm {
namespace {

// A start that was killed never got on record, and may have taken the conversation with it.
Result<> clear_killed_start(const Project& project, Task& task) {
    ++task.record.sandbox_number;
    best_effort(keep_conversation(project, task));
    auto cleared = TRY(project.tiers.find(task.record.isolation))->discard(task.sandbox());
    --task.record.sandbox_number;
    return cleared;
}

// Without a command, a task goes on as it was.
Result<LaunchRequest> request_to_resume(const TaskRecord& record, LaunchRequest request, bool continues) {
    request.options = record.options.followed_by(request.options);
    const auto prompt = request.agent ? request.agent->prompt : std::nullopt;
    if (prompt && (!record.agent || !request.command.empty()))
        return fail("-p is for a task that was started with an agent, and takes no command. Leave it out");
    if (!request.command.empty()) return request;
    if (!record.agent) {
        request.command = record.command;
        return request;
    }
    request.agent = record.agent;
    if (prompt || (continues && request.wiring.is_interactive())) {
        request.agent->prompt = prompt;
    } else if (continues) {
        request.agent->prompt = prompt_to_go_on;
    }
    return request;
}

// `started_on` is the branch of a task that began at the checkout, and for a new task is empty.
Result<WorkspaceRequest> workspace_for(const Settings& settings, const Repository& repository, bool starts_at_checkout,
                                       const std::optional<std::string>& started_on) {
    WorkspaceRequest wanted{.requested = TRY(requested_from_project(settings, repository.top)),
                            .frozen = frozen_by(settings, repository.top)};
    if (starts_at_checkout && !settings.untrusted) {
        wanted.base_branches = BranchWish{started_on, settings.branches};
    } else if (!settings.branches.empty()) {
        return fail("--branch: a task that is untrusted or has --from sees only its start. Leave one of them out");
    }
    return wanted;
}

// A name without a slash is often meant for a file that does not exist yet.
Strings frozen_in_vain(const Options& typed, const Path& project) {
    auto lines = typed.all(setting::freeze);
    std::erase_if(lines, [&](const std::string& line) {
        return !contains(line, '/') || line.find_first_of("*?[!\\") != std::string::npos || exists(project / line) ||
               (project.contains(line) && exists(line));
    });
    return lines;
}

// The new task has no start yet.
Result<Task> claim_name(const Project& project, const NewTask& wanted) {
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
        if (folder) return Task{std::move(*folder), {std::move(name), ObjectId::none(), time_now()}};
        if (!wanted.name) continue;
        if (!exists(project.store.path_of(name.str())))
            return fail("the branch {} exists already. Choose another name", name.branch());
        return fail(
            "a task named {0} exists already. Choose another name, go on with `berm resume {0}`, or remove it with "
            "`berm rm {0}`",
            name);
    }
}

Result<std::pair<Task, Launched>> start_new(const Project& project, const NewTask& wanted,
                                            const Configuration& configuration, Start start) {
    const auto& repository = project.repository;
    start.workspace = TRY(workspace_for(configuration.settings, repository, !wanted.from, std::nullopt));
    start.workspace.shows_uncommitted = !wanted.from && !start.only_prepares;
    if (wanted.from) start.workspace.from = TRY(commit_named(repository, "--from", *wanted.from));
    const bool is_from_foreign = wanted.from && TRY(is_foreign(repository, *start.workspace.from));
    TRY(usual_disk(project.host.data));  // a full disk is refused before anything is written
    TRY(project.store.make(repository.common_directory));
    auto task = TRY(claim_name(project, wanted));
    auto& record = task.record;
    record.checkout = repository.top;
    record.directory = start.directory = project.directory;
    record.options = start.request.options;
    record.throwaway = wanted.throwaway;
    record.start_is_foreign = is_from_foreign;
    if (const auto* laptop = remote::laptop()) record.notices = laptop->notices;
    if (const auto idle = frozen_in_vain(record.options, repository.top); !idle.empty())
        record.notices.push_back("--freeze names what the checkout does not have, from its top: " + some_of(idle));
    auto launched = start_sandbox({project, repository, task, configuration}, start);
    if (launched) return std::pair{std::move(task), std::move(*launched)};
    best_effort(remove_added(task));
    // Until its start is known, a task has no refs.
    best_effort(record.start == ObjectId::none() ? remove_task_folder(task.folder) : remove_task(project, task));
    return Failure(launched.error());
}

}  // namespace

Result<ObjectId> commit_named(const Repository& repository, std::string_view option, const std::string& revision) {
    if (auto commit = TRY(find_commit(repository.git, revision))) return *commit;
    return fail("{}: '{}' names no commit of this repository. Give a branch, a tag or a commit id", option, revision);
}

Result<Task> begin_task(const Project& project, const NewTask& wanted, const Configuration& configuration,
                        const LaunchRequest& request) {
    return TRY(start_new(project, wanted, configuration, {.request = request, .only_prepares = true})).first;
}

Result<Launched> launch_new(const Project& project, const NewTask& wanted, const Configuration& configuration,
                            const LaunchRequest& request) {
    return TRY(start_new(project, wanted, configuration, {wanted.purpose, request})).second;
}

Result<Launched> launch_resumed(const Project& project, Task& task, const std::optional<std::string>& onto,
                                const LaunchRequest& request) {
    TRY(hold_settled(project, task));
    auto& record = task.record;
    if (record.throwaway)
        return fail("{0} was started with --rm, so nothing of it was kept. Remove it with `berm rm {0}`", task.name());
    const auto repository = project.checkout_of(record);
    TRY(clear_killed_start(project, task));
    // A round starts afresh: the failure is all that it needs, and a long conversation makes a model worse.
    const bool starts_afresh = request.round && !request.round->continues;
    const bool continues = has_conversation(task.folder) && !starts_afresh && !has_only_memory(task.folder);
    const auto again = TRY(request_to_resume(record, request, continues));
    const auto configuration = TRY(configure_again(project, record, again.options));
    auto workspace =
        TRY(workspace_for(configuration.settings, repository, record.started_on.has_value(), record.started_on));
    // A start that is bound to fail must not move the branch.
    if (onto) TRY(check_settings(project, task, again.options));
    workspace.from = request.round ? request.round->tip : std::nullopt;
    if (!workspace.from) {
        workspace.from = TRY(refresh_branch(
            project, task,
            onto ? std::optional(TRY(commit_named(project.repository, "--onto", *onto))) : std::nullopt));
    }
    // Of the names of commits, only this one means the like in another repository.
    for (auto& [other, part] : onto == "HEAD" ? TRY(added_parts(task)) : std::vector<Part>{})
        TRY(refresh_branch(other, part, TRY(commit_named(other.repository, "--onto", *onto))));
    workspace.shows_uncommitted = !request.round && ends_in_users_work(record, *workspace.from);
    TRY(task.folder.mark_running());
    record.notices.clear();
    return start_sandbox(
        {project, repository, task, configuration, request.round ? request.round->deadline : std::nullopt},
        {.purpose = request.round ? Purpose::round : Purpose::work,
         .request = again,
         .workspace = workspace,
         .directory = repository.top.contains(record.directory) ? record.directory : Path(),
         .is_resumed = true,
         .continues_conversation = continues});
}

}  // namespace berm
