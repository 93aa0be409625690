#pragma once

#include "boundary/plan.hpp"
#include "cli/json_output.hpp"
#include "settings/configuration.hpp"
#include "task/store/project.hpp"

// What `berm explain` says.
namespace berm::cli {

struct Explained {
    const Project& project;
    const Configuration& configuration;
    const Tier& tier;
    const Plan& plan;
};

std::vector<PlanRow> explain_plan(const Explained& what);
Reasoning explain_exec(const Explained& what, const Strings& command);
Result<Reasoning> explain_host(const Explained& what, const std::string& host);
Result<Reasoning> explain_path(const Explained& what, const Path& path);

}  // namespace berm::cli
