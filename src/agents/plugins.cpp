// The plugins that the user has installed for an agent, with their hooks.

#include "agents/gathering.hpp"
#include "agents/settings_file.hpp"

namespace berm::agents {
namespace {

// An MCP server comes only with --mcp.
constexpr const char* servers_file = ".mcp.json";

Result<> bring_plugin(Gathering& gathering, const Place& folder) {
    auto& files = gathering.files;
    if (!is_folder(folder.on_host)) return {};
    if (files.judge(folder / servers_file, Namer::user) == Fate::wanted) {
        files.reserve((folder / servers_file).inside, Fate::absent);
        gathering.setup.notices.push_back(
            fmt::format("the MCP servers of the plugin in {} were left out", files.name_of(folder)));
    }
    auto skills = files.bring_all(folder, Namer::user);
    // Other Markdown of a plugin, such as its examples, has no hooks that run.
    std::erase_if(skills, [&](const Place& file) {
        return file.inside.name() != "SKILL.md" && !(folder / "commands").inside.contains(file.inside);
    });
    TRY(bring_header_hooks(gathering, skills, Namer::user, folder));
    gathering.setup.has_plugins = true;
    auto names = gathering.setup.agent.plugins.hooks;
    const auto usual = names.size();
    for (std::size_t at = 0; at < names.size(); ++at) {
        const auto place = folder / names[at];
        const auto fate = files.judge(place, Namer::user);
        if (fate == Fate::absent) continue;
        const HookFile file{place, files.author_of(place, Namer::user), nullptr, folder,
                            fate != Fate::inside && fate != Fate::redacted};
        const auto entries = TRY(gathering.reader.settings_in(place.on_host));
        TRY(bring_hooks(gathering, file, entries));
        // A manifest may name more files of hooks.
        for (const auto& entry : entries) {
            if (at < usual && entry.key.front() == "hooks" && entry.key.size() <= 2) names.push_back(entry.text());
        }
    }
    return {};
}

// The agent reads a plugin's entry from its market, and from a market that is a plain folder, the plugin itself too.
Result<> bring_market(Gathering& gathering, const Json& market, std::string_view plugin) {
    const Path location = text_at(market, "/installLocation");
    if (!location.is_absolute()) return {};
    const auto folder = gathering.files.as_on_host(location);
    const auto catalogue = is_folder(location) ? folder / ".claude-plugin/marketplace.json" : folder;
    gathering.files.bring(catalogue, Namer::user, FileKind::listed);
    if (text_at(market, "/source/source") != "directory") return {};
    const auto entries = TRY(gathering.reader.settings_in(catalogue.on_host));
    for (const auto& name : entries) {
        if (name.key.size() != 3 || name.key.back() != "name" || name.text() != plugin) continue;
        const auto source = std::ranges::find(entries, Strings{"plugins", name.key[1], "source"}, &TomlEntry::key);
        if (source != entries.end() && folder.inside.contains((folder / source->text()).inside))
            TRY(bring_plugin(gathering, folder / Path(source->text()).normal()));
    }
    return {};
}

Result<> bring_installed(Gathering& gathering) {
    auto& setup = gathering.setup;
    const auto& format = setup.agent.plugins;
    const auto read = [&](const Path& file) {
        return read_agent_settings(gathering.files.in_home(file).on_host).value_or(Json());
    };
    const auto installed = read(format.installed);
    const auto markets = read(format.markets);
    boost::json::object brought;
    boost::json::object brought_markets;
    for (const auto& name : gathering.enabled_plugins) {
        const auto* installs = object_at(installed, "/plugins").if_contains(name);
        if (installs == nullptr) continue;
        boost::json::array kept;
        for (const auto& install : array_at(*installs, "")) {
            const Path folder = text_at(install, "/installPath");
            const Path project = text_at(install, "/projectPath");
            const bool is_for_here = project.empty() || project == gathering.view.main_checkout ||
                                     contains(gathering.project_folders(), project);
            if (!folder.is_absolute() || !is_for_here) continue;
            TRY(bring_plugin(gathering, gathering.files.as_on_host(folder)));
            auto& entry = kept.emplace_back(install).get_object();
            if (project == gathering.view.main_checkout) entry["projectPath"] = to_json(setup.plan.project.str());
        }
        brought[name] = std::move(kept);
        const auto [plugin, market_name] = cut(name, '@');
        if (const auto* market = object_at(markets, "").if_contains(market_name)) {
            TRY(bring_market(gathering, *market, plugin));
            brought_markets[market_name] = *market;
        }
    }
    if (brought.empty()) return {};
    setup.settings_files[format.installed] = {{"version", number_at(installed, "/version")}, {"plugins", brought}};
    for (const auto& name : remove_secret_settings(setup.settings_files[format.markets] = brought_markets))
        gathering.files.note(Fate::secret, fmt::format("{} in {}", name, format.markets));
    return {};
}

}  // namespace

Result<> bring_plugins(Gathering& gathering) {
    for (const Path pattern : gathering.setup.agent.plugins.folders) {
        for (const auto& path : gathering.files.matches_in_home(pattern))
            TRY(bring_plugin(gathering, gathering.files.in_home(path)));
    }
    return gathering.enabled_plugins.empty() ? Result<>{} : bring_installed(gathering);
}

}  // namespace berm::agents
