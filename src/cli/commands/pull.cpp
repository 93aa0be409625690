#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "task/launch/image.hpp"
#include "task/services/provision.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {
namespace {

Result<int> pull(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto configuration = TRY(configure(project, project.repository, arguments.sandbox));
    for (const auto& notice : configuration.notices) say(notice);
    const auto& tier = *TRY(project.tiers.pick(configuration.settings, project.host.data));
    const auto image = TRY(ensure_image(project, project.repository, configuration, tier, Freshness::afresh));
    const auto provision = TRY(services::provide(project, project.repository, configuration, tier, true));
    for (const auto& service : provision.services) say(fmt::format("{} is up to date", service.image.name));
    if (!image && !provision.services.empty()) return 0;
    if (!image) return fail("this project names no image. Give one with --image");
    if (image->is_remote()) return fail("the cluster pulls {} by itself, so there is nothing to fetch", image->name);
    say(fmt::format("{} is up to date", image->name));
    return 0;
}

}  // namespace

Handlers pull_handlers() {
    return {{"pull", pull}};
}

}  // namespace berm::cli
