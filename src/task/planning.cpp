#include "task/planning.hpp"

#include "config/planner.hpp"
#include "task/project_file.hpp"
#include "workspace/private_git.hpp"

namespace berm {

Result<const Tier*> tier_for(const Options& options) {
    const auto name = options.last("isolation").value_or("auto");
    if (options.is_on("untrusted") && (name == "auto" || name.empty())) {
        return fail(
            "untrusted code needs a virtual machine of its own, and this berm has none. `--isolation native` runs it "
            "all the same, on this machine's kernel");
    }
    return find_tier(name);
}

Result<Plan> plan_for(const Project& project, const Repository& repository, const Configuration& configuration,
                      const Strings& command, const Path& directory, bool is_attended) {
    auto plan = TRY(make_plan(
        {project.host, configuration, command, repository.top, directory, repository.common_directory, is_attended}));
    plan.asking.search_path = repository.git.variable("PATH");
    plan.system_files.push_back(system_git_config(repository));
    TRY(project.store.make(repository.common_directory));
    return plan;
}

Result<> check_options(const Project& project, const TaskRecord& record) {
    const auto repository = project.checkout_of(record);
    const auto configuration = TRY(configure(project, repository, record.options));
    TRY(tier_for(configuration.options));
    TRY(plan_for(project, repository, configuration, {}, repository.top, false));
    return {};
}

std::optional<Duration> within_deadline(std::optional<Duration> limit, std::optional<Clock::time_point> deadline) {
    if (!deadline) return limit;
    const auto left = std::max(std::chrono::ceil<Duration>(*deadline - Clock::now()), Duration(1));
    return std::min(limit.value_or(left), left);
}

}  // namespace berm
