#include "base/console.hpp"
#include "boundary/helper/inspect.hpp"
#include "cli/tasks/start_check.hpp"
#include "commands/starter_files.hpp"
#include "remote/laptop_link.hpp"
#include "task/store/devcontainer_file.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {
namespace {

// The file may be a stranger's and has not been shown, so it gets none of the rights of trust.
Result<> choose_projects_devcontainer(const Project& project) {
    const auto settings = TRY(Configuration::load(project.host, project.repository.top, {}, {})).settings;
    const auto found = read_devcontainer(project, project.repository, settings);
    if (!found) say("no devcontainer is used: " + found.error().message);
    if (!found || !*found) return {};
    say(fmt::format("tasks now use {}. `devcontainer = \"none\"` in {} does without it", (*found)->content.file,
                    project_file_name));
    return choose_devcontainer(project, **found);
}

bool ran_its_tests(const Result<Verification>& found) {
    return found && (found->passed() || found->has(Fault::already_failing));
}

Result<> turn_devcontainer_off(const Project& project, const Path& path) {
    // Only berm's own words are trusted again, whatever the file holds by now.
    const auto text = TRY(trusted_text(project.store)).value_or("");
    if (const auto* laptop = remote::laptop()) {
        TRY(laptop->send(protocol::TurnDevcontainerOff{}));
        TRY(laptop->receive());
    } else {
        TRY(turn_devcontainer_off_in(path, text));
    }
    say(fmt::format("they run without it, so {} now has `devcontainer = \"none\"`", project_file_name));
    return set_trusted_text(project, with_devcontainer_off(text));
}

// The file stays whatever the verdict, so a red one is no error of `init`.
Result<> try_project_file(const Project& project, const Path& path) {
    const auto configuration = configure(project, project.repository, {});
    if (configuration && !configuration->settings.verify) return {};
    say("running it once in a clean room (--no-verify skips this)");
    auto found = verify_checkout(project, {}, {});
    const bool was_stopped = !found && found.error().code == stopped_by_user;
    if (!ran_its_tests(found) && !was_stopped && configuration &&
        (configuration->devcontainer || configuration->obstacle)) {
        say(fmt::format("the tests did not run in the project's devcontainer: {}. Trying this machine's tools",
                        found ? found->explanation : found.error().message));
        auto without = verify_checkout(project, Options().add(setting::devcontainer, {"none"}), {});
        if (ran_its_tests(without)) {
            TRY(turn_devcontainer_off(project, path));
            found = std::move(without);
        }
    }
    if (found) {
        say_end_of(*found);
        say_verdict_on_start(*found);
    } else {
        say(fmt::format("it could not be run: {}. `berm verify --start` tries again", found.error().message));
    }
    return {};
}

// A laptop has written its files already, and gives their texts as the command's words.
Result<bool> take_laptops_files(const Strings& texts, const StarterHooks& hooks) {
    if (!texts.at(0).empty()) TRY(hooks.trust_project_file(texts[0]));
    if (!texts.at(1).empty()) TRY(hooks.trust_devcontainer(texts[1]));
    return !texts[0].empty();
}

Result<int> initialize(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    TRY(prepare_data_folder(project, project.repository));
    const auto& top = project.repository.top;
    const StarterHooks hooks{
        [&](const std::string& text) { return set_trusted_text(project, text); },
        [&](const std::string& text) { return set_trusted_text(project, text, Trusted::devcontainer); },
        [&] { return read_project_file(project, project.repository); }};
    const bool is_new = TRY(remote::laptop() != nullptr ? take_laptops_files(arguments.command, hooks)
                                                        : write_starter_files(installed_tools(project.host.home), top,
                                                                              arguments.options, hooks));
    if (is_new) TRY(choose_projects_devcontainer(project));
    if (is_new && !arguments.options.has(no_verify_option)) TRY(try_project_file(project, top / project_file_name));
    return 0;
}

}  // namespace

Handlers init_handlers() {
    return {{"init", initialize}};
}

}  // namespace berm::cli
