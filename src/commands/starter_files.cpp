#include "commands/starter_files.hpp"

#include <fcntl.h>

#include "agents/rules_text.hpp"
#include "base/console.hpp"
#include "boundary/helper/inspect.hpp"
#include "commands/options.hpp"
#include "settings/devcontainer.hpp"
#include "toml/toml_file.hpp"

namespace berm::cli {
namespace {

// The text is about to be trusted, so it may hold only commands for a sandbox, and downloads from presets.
Result<StarterFile> checked_starter(const protocol::InstalledTools& tools, const Path& top) {
    auto starter = TRY(inspect_stacks(top, tools));
    for (const auto& given : TRY(parse_settings(starter.text, project_file_name, Author::stranger))) {
        const bool downloads = given.is(setting::allow) && given.value.starts_with('@') && !contains(given.value, ':');
        if (!downloads && !given.is(setting::setup) && !given.is(setting::verify) && !given.is(setting::tests))
            return fail("berm-inspect failed: it wrote {}", given.str());
    }
    return starter;
}

Result<> write_project_file(const protocol::InstalledTools& tools, const Path& path, const StarterHooks& hooks) {
    const auto starter = TRY(checked_starter(tools, path.parent()));
    TRY(write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0644)).get(), starter.text));
    TRY(hooks.trust_project_file(starter.text));
    print(starter.text);
    say(fmt::format(
        "wrote and trusted {}, {}", path,
        starter.stacks.empty() ? "with examples: no known stack was found" : "for " + join(starter.stacks, " and ")));
    for (const auto& notice : starter.notices) say(notice);
    return {};
}

// The rules come from the project's file alone, since AGENTS.md is shared.
Result<> write_agents_md(const Path& top, const ProjectFile& file) {
    Options options;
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

Result<> write_devcontainer(const protocol::InstalledTools& tools, const Path& top, const StarterHooks& hooks) {
    for (const char* usual : usual_devcontainers) {
        if (exists(top / usual)) return refuse("{} exists already. Edit it, or remove it to start afresh", top / usual);
    }
    const Path file = usual_devcontainers.front();
    const auto starter = TRY(checked_starter(tools, top));
    const auto text = hardened_devcontainer(starter.families, starter.setup);
    const auto folder = TRY(make_folders_beneath(TRY(open_file(top, O_PATH)), file.parent()));
    TRY(write_all(TRY(open_beneath(folder, file.name(), O_WRONLY | O_CREAT | O_EXCL, 0644)).get(), text));
    TRY(hooks.trust_devcontainer(text));
    print(text);
    say(fmt::format("wrote and trusted {}. Tasks now use its image", top / file));
    return {};
}

}  // namespace

Result<bool> write_starter_files(const protocol::InstalledTools& tools, const Path& top, const Options& options,
                                 const StarterHooks& hooks) {
    const auto path = top / project_file_name;
    const bool wants_agents_md = options.has(agents_md_option);
    if (options.has(devcontainer_option)) {
        TRY(write_devcontainer(tools, top, hooks));
        if (!wants_agents_md) return false;
    }
    const bool is_new = !exists(path);
    if (!is_new && !wants_agents_md) return refuse("{} exists already. Edit it, or remove it to start afresh", path);
    if (is_new) TRY(write_project_file(tools, path, hooks));
    if (wants_agents_md) TRY(write_agents_md(top, TRY(hooks.read_project_file()).value_or(ProjectFile{})));
    return is_new;
}

std::string with_devcontainer_off(std::string text) {
    return text.insert(std::min(text.find("\n[network]"), text.size()),
                       "\n# The tests did not run in the project's devcontainer, so tasks use this machine's tools.\n"
                       "devcontainer = \"none\"\n");
}

Result<> turn_devcontainer_off_in(const Path& project_file, const std::string& written) {
    if (written != TRY(read_file(project_file)))
        return fail("{} was edited meanwhile. Add `devcontainer = \"none\"` to it", project_file);
    return write_file(project_file, with_devcontainer_off(written));
}

}  // namespace berm::cli
