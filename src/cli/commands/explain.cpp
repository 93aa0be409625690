#include "base/console.hpp"
#include "cli/command.hpp"
#include "cli/explanation.hpp"
#include "config/planner.hpp"
#include "task/planning.hpp"
#include "task/project_file.hpp"

namespace berm::cli {
namespace {

std::string table_of(const std::vector<PlanRow>& rows) {
    std::string table;
    for (const auto& row : rows) {
        table += fmt::format("{:22} {:40} # {}{}\n", row.key, inert(row.value), inert(row.source),
                             row.applied ? "" : ", LEFT OUT until `berm trust`");
    }
    return table;
}

Result<int> explain(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto& repository = project.repository;
    const auto configuration = TRY(configure(project, repository, arguments.sandbox));
    if (configuration.obstacle) return Failure(*configuration.obstacle);
    const auto plan = TRY(
        make_plan({project.host, configuration, {}, repository.top, project.directory, repository.common_directory}));
    TRY(pick_tier(tier_wish(project.host, configuration.options)));
    const Explained what{project, configuration, plan};
    const auto& options = arguments.options;
    std::vector<Reasoning> answers;
    if (!arguments.command.empty()) answers.push_back(explain_exec(what, arguments.command));
    for (const auto& host : options.all("host")) answers.push_back(TRY(explain_host(what, host)));
    for (const auto& path : options.all("path")) answers.push_back(TRY(explain_path(what, path)));

    if (options.has("json")) {
        print(explanation_as_json(answers.empty() ? explain_plan(what) : std::vector<PlanRow>{}, answers));
    } else if (answers.empty()) {
        print(table_of(explain_plan(what)));
    } else {
        for (const auto& one : answers)
            print(inert(fmt::format("{}: {}: {} ({})", one.subject, one.answer, one.why, one.source)) + "\n");
    }
    for (const auto& notice : configuration.notices) say(notice);
    return 0;
}

}  // namespace

Command explain_command() {
    return {.name = "explain",
            .summary =
                "Show the plan for a task with each value's source, or why a command, host or path is treated as it is",
            .run = explain,
            .command = CommandWords::optional,
            .options = {{"host", Takes::value, "HOST[:PORT]", "Say whether a task can reach this"},
                        {"path", Takes::path, "PATH", "Say whether a task can see this"},
                        json_option},
            .sandbox = SandboxUse::describes};
}

}  // namespace berm::cli
