#include "task/clean_room.hpp"

#include "config/path_presets.hpp"
#include "config/planner.hpp"
#include "task/setup.hpp"

namespace berm {
namespace {

// No build output, whichever option brought it: a build tool might run that in place of the result.
Result<std::vector<Path>> files_for_clean_room(const Options& options, const Path& project) {
    auto paths = TRY(requested_from_project(options.only({"copy"}), project));
    std::erase_if(paths, [&](const Path& path) { return is_folder(project / path); });
    return paths;
}

Options options_for_clean_room(const Options& options) {
    auto kept = options.only({"env", "env-file", "copy", "service", "docker"});
    // An env file may hold the real value of a key that tasks only get a placeholder for.
    for (const auto& secret : options.all("secret"))
        kept.add("env", {std::string(cut(secret, '@').first) + "=berm-placeholder"});
    return kept;
}

}  // namespace

Result<SuiteRun> run_in_clean_room(const TaskContext& context, const std::string& command, const ObjectId& start,
                                   const Room& room, const LineHandler& on_line) {
    const auto& options = context.configuration.options;
    const auto& top = context.repository.top;
    WorkspaceRequest workspace{.from = room.commit, .requested = TRY(files_for_clean_room(options, top))};
    workspace.frozen = frozen_by(options, top);
    auto began = Clock::now();
    if (options.has("setup")) {
        workspace.set_up = [&](const ObjectId& commit) {
            auto layer = ensure_setup(context, start, room.without_held_out.value_or(commit), SetupFor::verdict);
            began = Clock::now();
            return layer;
        };
    }
    auto limited = context;
    if (room.time_limit)
        limited.deadline = std::min(context.deadline.value_or(Clock::time_point::max()), began + *room.time_limit);
    auto ran = run_aside(limited, {.purpose = Purpose::verify,
                                   .command = command,
                                   .options = options_for_clean_room(options),
                                   .workspace = workspace,
                                   .on_line = on_line,
                                   .has_held_out = room.without_held_out.has_value()});
    const auto took = std::chrono::ceil<Duration>(Clock::now() - began);
    if (ran)
        return SuiteRun{ran->status, took, std::move(ran->report), std::move(ran->output), std::move(ran->summary)};
    if (ran.error().code != setup_failed) return Failure(ran.error());

    SuiteRun run{exit_status::berm_failed, took};
    std::tie(run.setup_failure, run.output) = cut(ran.error().message, '\n');
    for (const auto line : on_line ? split(run.output, '\n') : std::vector<std::string_view>{}) on_line(inert(line));
    return run;
}

}  // namespace berm
