// The `berm` program: finds the machine and the project that are meant, and runs the typed command there.

#include <unistd.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "boundary/kernel/systemd_scope.hpp"
#include "cli/commands/commands.hpp"
#include "commands/dispatch.hpp"
#include "engine/claim.hpp"
#include "git/remote.hpp"
#include "laptop/call.hpp"
#include "laptop/choice.hpp"
#include "laptop/doctor/doctor.hpp"
#include "remote/greeting.hpp"
#include "rig/serve.hpp"
#include "task/store/outside_projects.hpp"
#include "task/store/project.hpp"
#include "tiers/tiers.hpp"

namespace berm::cli {
namespace {

// The projects that were reached from a folder, the latest first.
Path visits_file(const Host& host, const Path& folder) {
    return host.data / "visits" / digest_of({folder.str()});
}

std::vector<Path> visits_in(const Path& file) {
    const auto listed = contents_of(file);
    const auto names = split(listed, '\0');
    return {names.begin(), names.end()};
}

Result<> enter(const Path& folder) {
    return check(chdir(folder.c_str()), "enter", folder.str());
}

Result<> go_to_named(const Host& host, const Path& here, const std::string& named, bool starts_task) {
    const bool is_url = is_repository_url(named);
    if (is_url && starts_task) TRY(fetch_clone(host, named));
    const auto place = real_path(is_url ? clone_of(host, named) : Path(named));
    if (is_url && !place)
        return fail("--repo: no task was started on {}. `berm run --repo URL` starts one", without_credentials(named));
    if (!place || !is_folder(*place))
        return fail("--repo: {} is not a folder. Give a project's folder, or a git URL", named);
    if (!starts_task) return enter(*place);

    TRY(adopt_plain_folder(host, *place));
    auto visits = visits_in(visits_file(host, here));
    std::erase_if(visits, [&](const Path& old) { return old == *place || !exists(old); });
    visits.insert(visits.begin(), *place);
    // berm's data folder must not be made inside the project, whose place has not been checked yet.
    if (*place != here && !place->contains(host.data) && host.make_data_folder())
        best_effort(place_file(visits_file(host, here), nul_terminated(visits)));
    return enter(*place);
}

// Enters the project that --repo names. Without --repo, enters a project that --repo has named from this folder before,
// if the task is there and not here.
Result<> go_to_project(const Command& command, const Arguments& arguments) {
    const auto named = arguments.options.last(repo_option);
    const bool starts_task = command.starts_task();
    if (!command.has_project || (!named && starts_task)) return {};
    const auto host = TRY(Host::find());
    const auto here = TRY(real_path("."));
    if (named) return go_to_named(host, here, *named, starts_task);

    auto places = visits_in(visits_file(host, here));
    if (places.empty() || (command.tasks == TaskWords::none && command.name != std::string_view("ls"))) return {};
    places.insert(places.begin(), here);
    for (const auto& place : places) {
        const auto project = enter(place) ? Project::here() : fail("it is gone");
        if (project && (arguments.tasks.empty() || exists(project->store.path_of(arguments.tasks.front())))) return {};
    }
    return enter(here);
}

// Setup, services and verification start at the project's top, so a command typed in a subfolder gets a `cd`.
Result<Options> with_commands_anchored(const Options& typed) {
    auto anchored = typed;
    for (const auto* spec : all_settings()) {
        if (spec->takes != Takes::command || !typed.has(*spec)) continue;
        const auto project = TRY(Project::here());
        const auto folder = project.directory.relative_to(project.repository.top);
        auto commands = typed.all(*spec);
        for (auto& command : commands) {
            if (!folder.empty() && !trim(command).empty())
                command.insert(0, fmt::format("cd {} || exit; ", shell_words({"./" + folder.str()})));
        }
        anchored.remove(*spec).add(*spec, commands);
    }
    return anchored;
}

std::vector<Section> all_sections() {
    Handlers handlers;
    for (const auto some :
         {check_handlers,  compare_handlers, copy_handlers,  diff_handlers,    doctor_handlers, explain_handlers,
          init_handlers,   log_handlers,     login_handlers, mcp_handlers,     open_handlers,   pull_handlers,
          remove_handlers, review_handlers,  run_handlers,   running_handlers, show_handlers,   ssh_handlers,
          sync_handlers,   take_handlers,    trust_handlers, verify_handlers,  watch_handlers})
        handlers.merge(some());
    auto sections = command_table();
    for (auto& section : sections) {
        for (auto& command : section.commands) command.run = handlers.at(command.name);
    }
    for (const auto* tier : Tiers::built_in().all) append(sections.back().commands, tier->commands());
    return sections;
}

Result<int> run_here(const Command& command, Arguments arguments) {
    if (command.runs_sandboxes()) confine::ask_for_scope();
    if (const auto host = Host::find()) engine::Claim::clear_abandoned(host->data);
    TRY(go_to_project(command, arguments));
    arguments.sandbox = TRY(with_commands_anchored(arguments.sandbox));
    return command.run(arguments);
}

Strings tasks_here() {
    const auto project = Project::here();
    return project ? project->store.task_names() : Strings{};
}

Result<int> run_anywhere(const Command& command, Arguments arguments) {
    // The folder is on this machine, and a scan needs no sandbox.
    if (command.name == std::string_view("scan")) return run_here(command, std::move(arguments));
    const auto rig = TRY(laptop::choose_rig(command, arguments, tasks_here));
    if (rig && command.name == std::string_view("doctor")) return laptop::doctor(rig, command, std::move(arguments));
    return rig ? laptop::call(*rig, command, std::move(arguments)) : run_here(command, std::move(arguments));
}

}  // namespace
}  // namespace berm::cli

int main(int count, char** given) {
    using namespace berm;
    if (!cli::prepare_process()) return 2;
    const Strings words(given + 1, given + count);
    const auto sections = cli::all_sections();
    if (words.size() == 2 && words[0] == remote::serve_word) return rig::serve(words[1], sections, cli::run_here);
    return cli::dispatch(sections, words, cli::run_anywhere);
}
