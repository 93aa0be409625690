#include "verdict/clean_room.hpp"

#include "base/tree.hpp"
#include "settings/path_presets.hpp"
#include "task/devcontainer/metadata.hpp"
#include "task/launch/setup.hpp"

namespace berm {
namespace {

// No build output, whichever option brought it: a build tool might run that in place of the result.
Result<std::vector<Path>> files_for_clean_room(const Settings& settings, const Path& project) {
    auto paths = TRY(requested_from_project(Settings(Options().add(setting::copy, settings.copy)), project));
    std::erase_if(paths, [&](const Path& path) { return is_folder(project / path); });
    return paths;
}

Options placeholders_for(const Settings& settings) {
    Options kept;
    // An env file may hold the real value of a key that tasks only get a placeholder for.
    for (const auto& secret : settings.secrets)
        kept.add(setting::env, {std::string(cut(secret, '@').first) + "=berm-placeholder"});
    return kept;
}

}  // namespace

Result<SuiteRun> run_in_clean_room(const TaskContext& given, const std::string& command, const ObjectId& start,
                                   const Room& room, const LineHandler& on_line) {
    const auto configuration = TRY(devcontainer::with_metadata(given));
    const TaskContext context{given.project, given.repository, given.task, configuration, given.deadline};
    const auto& settings = configuration.settings;
    const auto& top = context.repository.top;
    WorkspaceRequest workspace{.from = room.commit, .requested = TRY(files_for_clean_room(settings, top))};
    workspace.frozen = frozen_by(settings, top);
    auto began = Clock::now();
    if (settings.setup) {
        workspace.set_up = [&](const ObjectId& commit) {
            auto layer = ensure_setup(context, start, room.without_held_out.value_or(commit), SetupFor::verdict);
            began = Clock::now();
            return layer;
        };
    }
    auto limited = context;
    if (room.time_limit)
        limited.deadline = std::min(context.deadline.value_or(Clock::time_point::max()), began + *room.time_limit);
    const auto scratch = TRY(ScratchFolder::make_in(context.project.store.scratch()));
    auto ran = run_without_export(limited,
                                  {.purpose = Purpose::verify,
                                   .workspace = workspace,
                                   .options = placeholders_for(settings),
                                   .scratch = scratch.path(),
                                   .has_held_out = room.without_held_out.has_value()},
                                  command, on_line);
    const auto took = std::chrono::ceil<Duration>(Clock::now() - began);
    if (ran)
        return SuiteRun{ran->status, took, std::move(ran->report), std::move(ran->output), std::move(ran->summary)};
    if (ran.error().code != setup_failed) return Failure(ran.error());

    SuiteRun run{exit_status::berm_failed, took};
    std::tie(run.setup_failure, run.output) = cut(ran.error().message, '\n');
    if (const auto& file = configuration.devcontainer) run.output += advice_on(*file) + "\n";
    for (const auto line : on_line ? split(run.output, '\n') : std::vector<std::string_view>{}) on_line(inert(line));
    return run;
}

}  // namespace berm
