#include "task/launch/agent_files.hpp"

#include "agents/fitting.hpp"
#include "boundary/view/toolchains.hpp"
#include "git/status_memo.hpp"
#include "layers/setup_layer.hpp"
#include "planner/planner.hpp"
#include "remote/laptop_link.hpp"
#include "settings/path_presets.hpp"
#include "task/store/project_file.hpp"

namespace berm {

Result<agents::ProjectView> view_for_agent(const Project& project, const Repository& checkout,
                                           const Settings& settings) {
    const auto& common = checkout.common_directory;
    const auto trusted = settings.untrusted ? "" : TRY(trusted_text(project.store, Trusted::agent_paths)).value_or("");
    return agents::ProjectView{
        .main_checkout = common.name() == ".git" ? common.parent() : checkout.top,
        .ignored = TRY(recall_checkout(checkout, Wanted::names, project.store.layers().memos())).ignored,
        .requested = TRY(requested_from_project(settings, checkout.top)),
        .hidden = hidden_by(settings, checkout.top),
        .is_trusted = [trusted](const Path& path) { return agents::lists_path(trusted, path); }};
}

void carry_as_ignored(const Path& path, Workspace& workspace) {
    auto& seeds = workspace.plan.seeds;
    workspace.given.carried.push_back(path);
    const auto& repositories = workspace.given.repositories;
    const auto& prefix = last_where(repositories, [&](const auto& one) { return one.prefix.contains(path); })->prefix;
    const auto rules_file = prefix / ".git/info/exclude";
    auto rules = std::ranges::find(seeds, rules_file, &PlannedFile::path);
    (rules != seeds.end() ? *rules : seeds.emplace_back(rules_file)).content +=
        Globs::exactly(path.relative_to(prefix)) + "\n";
}

void add_agent_files(const std::vector<PlannedFile>& files, Workspace& workspace) {
    auto& seeds = workspace.plan.seeds;
    Strings in_the_way;
    for (const auto& file : files) {
        // A seed is written with the user's rights, so no link of the task's commit may lie on its way.
        if (would_shadow({file.path}, workspace.plan.layers) || contains(file.path.str(), '\n')) {
            if (!find_in_layers(workspace.plan.layers, file.path)) in_the_way.push_back(file.path.str());
            continue;
        }
        seeds.push_back(file);
        carry_as_ignored(file.path, workspace);
    }
    if (!in_the_way.empty())
        workspace.notices.push_back("the agent does not get these, as the task's commit has a file in their way: " +
                                    some_of(in_the_way));
}

Result<AgentPathsToTrust> agent_paths_to_trust(const Project& project, const Settings& settings) {
    const auto& host = project.host;
    // The laptop has the files, and keeps the trust in them.
    if (const auto* laptop = remote::laptop())
        return AgentPathsToTrust{laptop->trust.agent_paths, "", laptop->trust.trusts_agent_paths};
    Plan plan{.project = project.repository.top,
              .directory = project.directory,
              .home = host.home,
              .concealed = {host.data, project.repository.common_directory}};
    plan.shares = find_toolchains(host, plan.project, plan.concealed, environment_variable("PATH"));
    AgentPathsToTrust paths{
        TRY(agents::paths_that_need_trust(host, plan, TRY(view_for_agent(project, project.repository, settings)))),
        TRY(trusted_text(project.store, Trusted::agent_paths)).value_or("")};
    for (const auto& path : paths.named) {
        if (agents::lists_path(paths.text, path)) continue;
        paths.text += nul_terminated({path});
        paths.is_trusted = false;
    }
    return paths;
}

}  // namespace berm
