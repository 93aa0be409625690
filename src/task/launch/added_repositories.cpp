#include "task/launch/added_repositories.hpp"

#include <unistd.h>

#include "base/digest.hpp"
#include "base/tree.hpp"
#include "layers/source_layer.hpp"
#include "settings/path_presets.hpp"
#include "task/launch/pins.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/task_files.hpp"
#include "task/store/project_file.hpp"
#include "task/tools/after_taking.hpp"
#include "task/tools/git_hooks.hpp"
#include "tiers/kept_files.hpp"

namespace berm {
namespace {

Result<Project> project_at(const Path& named) {
    if (!is_folder(named)) return fail("--with: {} is not a folder. Give the top of another git repository", named);
    auto project = Project::around(named);
    if (!project) return fail("--with: {}", project.error().message);
    if (project->directory != project->repository.top)
        return fail("--with: {} lies in a repository. Give its top, {}", named, project->repository.top);
    return project;
}

// The repositories that a task has, followed by those that its settings newly name.
Result<std::vector<Project>> projects_to_add(const TaskContext& context, const Start& start) {
    std::vector<Project> projects;
    projects.reserve(context.task.record.added.size());
    for (const auto& added : context.task.record.added) projects.push_back(TRY(project_at(added.checkout)));
    if (!has_export(start.purpose) || context.task.record.loop) return projects;
    for (const Path named : context.configuration.settings.with) {
        auto project = TRY(project_at(named));
        const auto& wanted = project.repository;
        std::vector<const Repository*> others{&context.repository};
        for (const auto& other : projects) others.push_back(&other.repository);
        if (std::ranges::any_of(others, [&](const auto* other) { return other->top == wanted.top; })) continue;
        for (const auto* other : others) {
            if (other->common_directory == wanted.common_directory)
                return fail("--with: {} and {} are checkouts of one repository. Leave one out", named, other->top);
            if (other->top.contains(wanted.top) || wanted.top.contains(other->top))
                return fail("--with: one of {} and {} lies in the other. Give a repository beside it", named,
                            other->top);
        }
        projects.push_back(std::move(project));
    }
    return projects;
}

Result<Task> make_part(const Project& project, const Task& main) {
    const auto& name = main.name();
    const auto& repository = project.repository;
    const bool has_branch = !TRY(list_refs(repository.git, {name.branch_ref()})).empty();
    const auto claimed = has_branch ? std::nullopt : TRY(project.store.claim(name));
    if (!claimed)
        return fail("--with: {} has a task or a branch named {} already. Choose another name", repository.top, name);
    TRY(remove_tree(claimed->log_file()));
    TRY(check(link(main.folder.log_file().c_str(), claimed->log_file().c_str()), "link", claimed->log_file().str()));
    return Task{TRY(main.folder.for_part(claimed->path())),
                {name, ObjectId::none(), time_now(), repository.top, repository.top}};
}

class Addition {
public:
    Addition(const TaskContext& context, const Start& start, const Project& project)
        : main_(context.task), start_(start), project_(project), layers_(project.store.layers()) {
        // The main task's own rules for hiding hold here too, beside this repository's.
        const auto& settings = context.configuration.settings;
        options_.add(setting::hide, settings.hide);
        if (settings.untrusted) options_.add(setting::untrusted, {"true"});
    }

    Result<Fd> add_to(Plan& plan, const Tier& tier) {
        const auto& repository = project_.repository;
        const auto configuration = TRY(configure(project_, repository, options_));
        TRY(project_.store.make(repository.common_directory));
        auto lease = TRY(layers_.lease());
        WorkspaceRequest wanted{.branch = main_.name().branch(),
                                .hidden = hidden_by(configuration.settings, repository.top)};
        auto& all = main_.record.added;
        const auto known = std::ranges::find(all, repository.top, &AddedRepository::checkout);
        const bool is_new = known == all.end();
        std::optional<Task> part;
        if (!has_export(start_.purpose)) {
            wanted.from = known->result;
        } else if (!is_new) {
            part = TRY(open_part(main_, repository.top)).task;
            wanted.from = TRY(refresh_branch(project_, *part, std::nullopt));
            part->record.notices.clear();
        }
        if (has_export(start_.purpose)) {
            wanted.shows_uncommitted = !part || ends_in_users_work(part->record, *wanted.from);
            if (!configuration.settings.untrusted)
                wanted.base_branches = BranchWish{part ? part->record.started_on : std::nullopt};
        }
        auto workspace = TRY(prepare_workspace(layers_, repository, wanted));
        if (part) TRY(offer_task_files(*part, wanted, workspace.plan, workspace.given, layers_));
        if (has_export(start_.purpose) && !configuration.settings.untrusted) {
            const auto hooks = tools::find_hooks(repository);
            TRY(tools::add_hooks(hooks, repository, layers_, workspace));
            if (hooks.checks_commits && repository.top.contains(hooks.folder)) tools::note_hooks_brought(main_.folder);
        }
        TRY(show(workspace, plan));
        if (!has_export(start_.purpose)) return lease;

        const auto commit = workspace.given.repositories.front().real_start();
        const AddedRepository added{repository.top, commit, TRY(tree_of(repository.git, commit))};
        is_new ? all.push_back(added) : void(*known = added);
        for (const auto& notice : workspace.notices)
            main_.record.notices.push_back(fmt::format("in {}: {}", repository.top, notice));
        if (main_.record.throwaway) return lease;
        if (is_new) {
            part = TRY(make_part(project_, main_));
            part->record.start = commit;
            if (wanted.base_branches) part->record.started_on = workspace.started_on;
        }
        part->record.configured = configuration.from_files;
        part->record.isolation = tier.name();
        TRY(put_on_record(*part, workspace.given, plan));
        return lease;
    }

private:
    // The project's objects have the usual place, and its first git files go into the throwaway layer. Another
    // repository needs a place of its own for the one, and a layer for the other.
    Result<> show(Workspace& workspace, Plan& plan) {
        const auto& top = project_.repository.top;
        const auto moved = [&](const Path& store) { return fmt::format("{}-{}", store, digest_of({top.str()})); };
        auto& own = workspace.plan;
        for (const auto& [source, target] : own.object_stores)
            plan.workspace.object_stores.emplace_back(source, moved(target));
        for (const auto& given : workspace.given.repositories) {
            auto stores = moved(borrowed_objects_path(given.prefix)) + "\n";
            if (!given.bases_layer.empty()) stores += moved(borrowed_bases_path) + "\n";
            own.seeds.push_back({given.prefix / ".git/objects/info/alternates", stores});
        }
        Strings contents;
        for (const auto& seed : own.seeds) append(contents, {seed.path.str(), seed.content});
        const auto id = fmt::format("seeds_{}-{}", digest_of({top.str()}), digest_of(contents));
        TRY(layers_.ensure(id, [&](const Path& draft) -> Result<> {
            for (const auto& seed : own.seeds) TRY(place_file(draft / "files" / seed.path, seed.content, seed.mode));
            return {};
        }));
        workspace.given.carried_layers.push_back(id);
        plan.shares.push_back({.source = layers_.path_of(id) / "files",
                               .target = top,
                               .personal = true,
                               .required = true,
                               .beneath = own.layers,
                               .kept = own.kept.empty() ? Path() : KeptFiles{own.kept}.project()});
        if (!top.contains(project_.repository.common_directory))
            plan.concealed.push_back(project_.repository.common_directory);
        return {};
    }

    Result<> put_on_record(Task& part, const Given& given, const Plan& plan) const {
        auto& record = part.record;
        const auto& request = start_.request;
        TRY(pin_starts(project_.repository, record, given));
        record.options = options_;
        record.command = request.agent ? request.agent->words() : request.command;
        record.agent = request.agent;
        record.main_task = {plan.project, main_.folder.sandbox(main_.record.sandbox_number + 1),
                            plan.shares.size() - 1};
        if (start_.only_prepares) return part.save();
        record.unexported = given;
        record.unexported->is_attended = request.wiring.is_interactive();
        record.sandbox_started = time_now();
        record.ending = Ending::none;
        record.exit_code.reset();
        ++record.sandbox_number;
        return part.save();
    }

    Task& main_;
    const Start& start_;
    const Project& project_;
    LayerStore layers_;
    Options options_;
};

}  // namespace

Result<std::vector<Fd>> add_repositories(const TaskContext& context, const Start& start, const Tier& tier, Plan& plan) {
    std::vector<Fd> leases;
    if (context.task.record.main_task || makes_image(start.purpose)) return leases;
    const auto projects = TRY(projects_to_add(context, start));
    if (projects.empty()) return leases;
    if (plan.image && plan.image->is_remote())
        return fail("--with needs a sandbox on this machine. Leave it out, or choose another --isolation");
    // A repository is known by the number of its share, so all the shares that give way go first.
    for (const auto& project : projects)
        std::erase_if(plan.shares, [&](const Share& share) { return project.repository.top.contains(share.target); });
    for (const auto& project : projects) leases.push_back(TRY(Addition(context, start, project).add_to(plan, tier)));
    return leases;
}

}  // namespace berm
