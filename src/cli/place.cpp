#include "cli/place.hpp"

#include <unistd.h>

#include "base/digest.hpp"
#include "task/store/outside_projects.hpp"
#include "task/store/project.hpp"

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
    // Not made here, where the project's place has not been checked yet.
    if (*place != here && !place->contains(host.data) && host.make_data_folder())
        best_effort(place_file(visits_file(host, here), nul_terminated(visits)));
    return enter(*place);
}

}  // namespace

Result<> go_to_project(const Command& command, const Arguments& arguments) {
    const auto named = arguments.options.last(repo_option);
    const bool starts_task = command.sandbox != SandboxUse::none && command.tasks != TaskWords::one;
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

}  // namespace berm::cli
