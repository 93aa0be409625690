#include <fcntl.h>

#include "agents/rules_text.hpp"
#include "base/console.hpp"
#include "boundary/helper/inspect.hpp"
#include "cli/tasks/start_check.hpp"
#include "task/store/devcontainer_file.hpp"
#include "task/store/project_file.hpp"
#include "toml/toml_file.hpp"

namespace berm::cli {
namespace {

// The text is about to be trusted, so it may hold only commands for a sandbox, and downloads from presets.
Result<StarterFile> checked_starter(const Project& project) {
    auto starter = TRY(inspect_stacks(project.repository.top, project.host.home));
    for (const auto& given : TRY(parse_settings(starter.text, project_file_name, Author::stranger))) {
        const bool downloads = given.is(setting::allow) && given.value.starts_with('@') && !contains(given.value, ':');
        if (!downloads && !given.is(setting::setup) && !given.is(setting::verify) && !given.is(setting::tests))
            return fail("berm-inspect failed: it wrote {}", given.str());
    }
    return starter;
}

Result<> write_project_file(const Project& project, const Path& path) {
    const auto starter = TRY(checked_starter(project));
    TRY(write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0644)).get(), starter.text));
    // The file is trusted at once, since every word of it is berm's own.
    TRY(set_trusted_text(project, starter.text));
    print(starter.text);
    say(fmt::format(
        "wrote and trusted {}, {}", path,
        starter.stacks.empty() ? "with examples: no known stack was found" : "for " + join(starter.stacks, " and ")));
    for (const auto& notice : starter.notices) say(notice);
    return {};
}

// The rules come from the project's file alone, since AGENTS.md is shared.
Result<> write_agents_md(const Project& project) {
    const auto& top = project.repository.top;
    Options options;
    const auto file = TRY(read_project_file(project, project.repository)).value_or(ProjectFile{});
    for (const auto& given : TRY(parse_settings(file.text, project_file_name, file.author)))
        options.add(*given.spec, {given.value});
    const auto named = top / "AGENTS.md";
    const auto path = exists(named) ? TRY(real_path(named)) : named;
    if (!top.contains(path) || (top / ".git").contains(path))
        return fail("{} is a link to {}, which is not a file of the project. Make it one", named, path);
    const auto before = TRY(read_settings_file(path)).value_or("");
    const auto after =
        agents::with_rules_block(before, agents::rules_text(Settings(options), agents::Reader::anywhere));
    if (!after) return fail("{}: {}", named, after.error().message);
    if (*after != before) {
        const auto mode = exists(path) ? status_of(path)->st_mode & 0777 : 0644;
        TRY(replace_file(path, *after, Durability::on_disk));
        TRY(check(chmod(path.c_str(), mode), "set the mode of", path.str()));
    }
    say(fmt::format("{} {} berm's rules", named, *after == before ? "already has" : "now has"));
    return {};
}

Result<> write_devcontainer(const Project& project) {
    const auto& top = project.repository.top;
    for (const char* usual : usual_devcontainers) {
        if (exists(top / usual)) return refuse("{} exists already. Edit it, or remove it to start afresh", top / usual);
    }
    const Path file = usual_devcontainers.front();
    const auto starter = TRY(checked_starter(project));
    const auto text = hardened_devcontainer(starter.families, starter.setup);
    const auto folder = TRY(make_folders_beneath(TRY(open_file(top, O_PATH)), file.parent()));
    TRY(write_all(TRY(open_beneath(folder, file.name(), O_WRONLY | O_CREAT | O_EXCL, 0644)).get(), text));
    TRY(set_trusted_text(project, text, Trusted::devcontainer));
    print(text);
    say(fmt::format("wrote and trusted {}. Tasks now use its image", top / file));
    return {};
}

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
    auto text = TRY(trusted_text(project.store)).value_or("");
    if (text != TRY(read_file(path))) return fail("{} was edited meanwhile. Add `devcontainer = \"none\"` to it", path);
    text.insert(text.find("\n[network]"),
                "\n# The tests did not run in the project's devcontainer, so tasks use this machine's tools.\n"
                "devcontainer = \"none\"\n");
    TRY(write_file(path, text));
    say(fmt::format("they run without it, so {} now has `devcontainer = \"none\"`", project_file_name));
    return set_trusted_text(project, text);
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

Result<int> initialize(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    TRY(prepare_data_folder(project, project.repository));
    const auto path = project.repository.top / project_file_name;
    const bool wants_agents_md = arguments.options.has(agents_md_option);
    if (arguments.options.has(devcontainer_option)) {
        TRY(write_devcontainer(project));
        if (!wants_agents_md) return 0;
    }
    if (exists(path) && !wants_agents_md)
        return refuse("{} exists already. Edit it, or remove it to start afresh", path);
    const bool is_new = !exists(path);
    if (is_new) TRY(write_project_file(project, path));
    if (is_new) TRY(choose_projects_devcontainer(project));
    if (wants_agents_md) TRY(write_agents_md(project));
    if (is_new && !arguments.options.has(no_verify_option)) TRY(try_project_file(project, path));
    return 0;
}

}  // namespace

Handlers init_handlers() {
    return {{"init", initialize}};
}

}  // namespace berm::cli
