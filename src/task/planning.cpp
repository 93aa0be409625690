#include "task/planning.hpp"

#include "config/planner.hpp"
#include "task/image.hpp"
#include "task/project_file.hpp"
#include "tiers/oci/claim.hpp"
#include "workspace/private_git.hpp"

namespace berm {

TierWish tier_wish(const Host& host, const Options& options, const std::string& earlier) {
    return {.named = options.last("isolation").value_or(""),
            .floors = options.all("min-isolation"),
            .earlier = earlier,
            .untrusted = options.is_on("untrusted"),
            .as_root = options.is_on("root"),
            .names_runtime = options.has("runtime"),
            .starts_containers = options.is_on("docker"),
            .data = host.data};
}

Result<Plan> plan_for(const Project& project, const Repository& repository, const Configuration& configuration,
                      const Strings& command, const Path& directory, bool is_attended) {
    auto plan =
        TRY(make_plan({project.host, configuration, command, repository.top, directory, repository.common_directory,
                       is_attended, TRY(image_for(project, repository, configuration))}));
    if (configuration.options.is_on("docker"))
        plan.engine_socket = TRY(oci::find_engine_socket(oci::Engines::docker_or_podman));
    plan.asking.search_path = repository.git.variable("PATH");
    plan.system_files.push_back(system_git_config(repository));
    // The project stays the user's.
    if (plan.as_root) plan.system_files.back().content += "[safe]\n\tdirectory = *\n";
    TRY(project.store.make(repository.common_directory));
    return plan;
}

Result<> check_options(const Project& project, const TaskRecord& record) {
    const auto repository = project.checkout_of(record);
    const auto configuration = TRY(configure(project, repository, record.options));
    TRY(ready_tier(tier_wish(project.host, configuration.options, record.isolation)));
    TRY(plan_for(project, repository, configuration, {}, repository.top, false));
    return {};
}

std::optional<Duration> within_deadline(std::optional<Duration> limit, std::optional<Clock::time_point> deadline) {
    if (!deadline) return limit;
    const auto left = std::max(std::chrono::ceil<Duration>(*deadline - Clock::now()), Duration(1));
    return std::min(limit.value_or(left), left);
}

}  // namespace berm
