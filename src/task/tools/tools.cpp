#include "task/tools/tools.hpp"

#include "base/digest.hpp"
#include "layers/setup_layer.hpp"
#include "settings/path_presets.hpp"
#include "task/store/project_file.hpp"
#include "task/tools/after_taking.hpp"
#include "task/tools/caches.hpp"
#include "task/tools/direnv.hpp"
#include "task/tools/git_hooks.hpp"
#include "task/tools/linked_programs.hpp"
#include "task/tools/outside_paths.hpp"
#include "task/tools/snaps.hpp"
#include "task/tools/version_managers.hpp"

namespace berm::tools {

Result<Strings> fit_plan(Plan& plan, const Project& project, const Settings& settings, Purpose purpose) {
    if (purpose == Purpose::build) return Strings{};
    Toolbox box{plan, project.host};
    if (!plan.image) {
        add_version_managers(box);
        // Otherwise mise would ask, and it has none of the user's answers.
        if (!settings.untrusted) trust_for_mise(box);
        add_caches(box);
        add_snaps(box);
        add_linked_programs(box);
    }
    if (purpose == Purpose::packages || purpose == Purpose::login) return std::move(box.notices);
    add_trusted_paths(box, TRY(trusted_text(project.store, Trusted::outside_paths)).value_or(""));
    // What setup makes is kept, so it must not depend on the shell that it was started from.
    if (purpose != Purpose::setup && !settings.untrusted && is_direnv_loaded(plan.project))
        add_direnv_variables(box, hidden_by(settings, plan.project));
    return std::move(box.notices);
}

Result<> fit_workspace(const TaskContext& context, const Start& start, const Draft& draft, LayerStore& layers,
                       Workspace& workspace) {
    const auto& repository = context.repository;
    const auto& plan = draft.plan;
    append(workspace.notices, draft.notices);
    auto named = paths_named_in_layers(workspace.plan, plan.project);
    if (!context.configuration.settings.untrusted) {
        const auto hooks = find_hooks(repository);
        TRY(add_hooks(hooks, repository, layers, workspace));
        append(named, hooks.named);
        const bool is_hidden = plan.project.contains(hooks.folder) &&
                               Globs(workspace.given.hidden).match(hooks.folder.relative_to(plan.project), true);
        if (hooks.checks_commits && is_within_reach(plan, hooks.folder) && !is_hidden)
            note_hooks_brought(context.task.folder);
    }
    // A resumed task may have made these links itself.
    if (!start.is_resumed) append(workspace.notices, notices_on_outside(plan, context.project.host, named));
    for (const Path name : {"mise.local.toml", ".mise.local.toml"}) {
        if (uses_mise(plan) && exists(plan.project / name) && !find_in_layers(workspace.plan.layers, name)) {
            workspace.notices.push_back(fmt::format(
                "{0} was left out, since it often holds secrets, so mise may pick other versions (--copy {0} passes it "
                "in)",
                name));
        }
    }
    return {};
}

Strings stamps_for_setup(const Project& project, const Path& top) {
    Plan plan{.project = top, .home = project.host.home, .concealed = {project.host.data}};
    Toolbox box{plan, project.host};
    add_version_managers(box);
    Strings stamps;
    for (const auto* files : {&plan.home_files, &plan.system_files}) {
        for (const auto& file : *files) stamps.push_back(digest_of({file.path.str(), file.content}));
    }
    if (const auto trusted = trusted_text(project.store, Trusted::outside_paths).value_or(std::nullopt))
        stamps.push_back(digest_of({*trusted}));
    return stamps;
}

}  // namespace berm::tools
