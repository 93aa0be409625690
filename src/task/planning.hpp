#pragma once

#include "config/configuration.hpp"
#include "task/project.hpp"
#include "tiers/tier.hpp"

// What every sandbox of a task needs, whatever runs in it.
namespace berm {

TierWish tier_wish(const Host& host, const Options& options, const std::string& earlier = {});
Result<Plan> plan_for(const Project& project, const Repository& repository, const Configuration& configuration,
                      const Strings& command, const Path& directory, bool is_attended);
// Before options that were typed later go on record.
Result<> check_options(const Project& project, const TaskRecord& record);
// The shorter of a limit and the time that is left.
std::optional<Duration> within_deadline(std::optional<Duration> limit, std::optional<Clock::time_point> deadline);

}  // namespace berm
