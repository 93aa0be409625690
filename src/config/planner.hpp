#pragma once

#include "config/configuration.hpp"
#include "config/host.hpp"
#include "config/options.hpp"

namespace berm {

struct PlanRequest {
    const Host& host;
    const Configuration& configuration;
    Strings command;
    Path project;
    Path directory;
    Path git_directory;
    bool is_attended = false;  // somebody may answer a question
    std::optional<Image> image;
};

// Refuses a project that holds the home or berm's own data.
Result<> check_project_place(const Host& host, const Path& project);

// That tier is only ever taken by name.
bool names_kubernetes(const Options& options);
Result<PodPlan> plan_pod(const Options& options);
Result<Limits> plan_limits(const Options& options, const Path& data);

// A duration, or 0.
Result<std::chrono::milliseconds> parse_patience(std::string_view text);

// Checks every option and turns it into a plan. The workspace is left for the caller to fill in.
Result<Plan> make_plan(const PlanRequest& request);

// What --carry and --copy name inside the project, relative to it.
Result<std::vector<Path>> requested_from_project(const Options& options, const Path& project);

}  // namespace berm
