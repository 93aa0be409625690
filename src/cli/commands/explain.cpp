#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "cli/explain/explanation.hpp"
#include "planner/planner.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec host_option{"host", Takes::value, "HOST[:PORT]", "Say whether a task can reach this"};
constexpr OptionSpec explain_path_option{"path", Takes::path, "PATH", "Say whether a task can see this"};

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
    const auto& tier = *TRY(project.tiers.pick(configuration.settings, project.host.data));
    const auto plan = TRY(make_plan({.host = project.host,
                                     .configuration = configuration,
                                     .project = repository.top,
                                     .directory = project.directory,
                                     .git_directory = repository.common_directory,
                                     .usual_size = tier.usual_size()}));
    const Explained what{project, configuration, tier, plan};
    const auto& options = arguments.options;
    std::vector<Reasoning> answers;
    if (!arguments.command.empty()) answers.push_back(explain_exec(what, arguments.command));
    for (const auto& host : options.all(host_option)) answers.push_back(TRY(explain_host(what, host)));
    for (const auto& path : options.all(explain_path_option)) answers.push_back(TRY(explain_path(what, path)));

    if (options.has(json_option)) {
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
            .options = {host_option, explain_path_option, json_option},
            .sandbox = SandboxUse::describes};
}

}  // namespace berm::cli
