#pragma once

#include "config/configuration.hpp"
#include "rules/plan.hpp"
#include "task/project.hpp"
#include "task/report.hpp"

// What `berm explain` says.
namespace berm::cli {

struct Explained {
    const Project& project;
    const Configuration& configuration;
    const Plan& plan;
};

std::vector<PlanRow> explain_plan(const Explained& what);
Reasoning explain_exec(const Explained& what, const Strings& command);
Result<Reasoning> explain_host(const Explained& what, const std::string& host);
Result<Reasoning> explain_path(const Explained& what, const Path& path);

}  // namespace berm::cli
