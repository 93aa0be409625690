// The laptop's half of lent_context.hpp.

#include "agents/agent_setup.hpp"
#include "agents/settings_file.hpp"
#include "base/process.hpp"
#include "toml/toml_file.hpp"

namespace berm::agents {
namespace {

// The other keys of a preset are about the agent's program and its way to a model.
constexpr std::string_view keys_of_context =
    "instructions instructions_from copied moved_by settings_without settings_only superseded file_settings "
    "in_each_folder reads_parents in_project project_settings left_out importing reading_list hooks variables plugins "
    "memory mcp title";

Result<> name_keys_left_to_rig(AgentSetup& setup) {
    const auto path = setup.host.settings / "agents.toml";
    Strings keys;
    for (const auto& entry : TRY(parse_toml(TRY(read_settings_file(path)).value_or(""), path.str()))) {
        const auto& key = entry.key;
        if (key.size() > 1 && key[0] == setup.agent.name && !contains(split(keys_of_context, ' '), key[1]) &&
            !contains(keys, key[1]))
            keys.push_back(key[1]);
    }
    if (!keys.empty())
        setup.notices.push_back(fmt::format("the rig's agents.toml says how {} starts, so the laptop's {} do not count",
                                            setup.agent.title, some_of(keys)));
    return {};
}

Json variables_since(const Plan& plan, const Strings& before) {
    auto added = plan.environment;
    std::erase_if(added, [&](const std::string& entry) { return contains(before, entry); });
    return to_json(added);
}

Result<Path> add_memory(AgentSetup& setup, const ProjectView& view, Context& context) {
    const auto memory = TRY(find_memory(setup, view));
    if (!memory) return Path();
    const auto notes = notes_to_give(memory->on_host, setup.notices);
    for (const auto& note : notes) context["note " + note.path.str()] = " " + note.content;
    return memory->on_host;
}

void add_files(const AgentSetup& setup, std::size_t first_share, Context& context) {
    const auto& plan = setup.plan;
    const auto add = [&](const Path& path, std::string_view content, mode_t mode) {
        context["file " + path.str()] = fmt::format("{:04}{}", mode, content);
    };
    for (const auto& file : plan.home_files) add(plan.home / file.path, file.content, file.mode);
    for (const auto& file : setup.project_files) add(plan.project / file.path, file.content, file.mode);
    // Each of these is one file, in which the filter found nothing.
    for (const auto& share : std::span(plan.shares).subspan(first_share))
        add(share.target, contents_of(share.source), status_of(share.source).value_or(FileStatus{}).st_mode & 0755);
    for (const auto& [file, settings] : setup.settings_files) context["settings " + file.str()] = json_line(settings);
}

}  // namespace

Result<ContextToLend> gather_to_lend(const Host& host, const Settings& settings, const std::string& agent, Plan plan,
                                     const ProjectView& view) {
    const auto preset = find_agent(host, agent);
    if (!preset && preset.error().code != answer_is_no) return Failure(preset.error());
    boost::json::object about{{"project", to_json(plan.project.str())},
                              {"home_as_named", to_json(host.home_as_named.str())}};
    ContextToLend lent;
    if (!preset) {
        about["notices"] = to_json(
            Strings{fmt::format("the laptop's agents.toml has no {}, so it gets none of your instructions", agent)});
        lent.context["about"] = json_line(about);
        return lent;
    }
    AgentSetup setup{host, *preset, settings, plan};
    auto& lending = setup.lending.emplace();
    const auto first_share = plan.shares.size();
    auto before = plan.environment;
    TRY(bring_home(setup, view, ""));
    about["for_hooks"] = variables_since(plan, before);
    before = plan.environment;
    bring_variables(setup, environment_entries());
    about["tuning"] = variables_since(plan, before);
    about["servers"] = TRY(servers_to_lend(setup, lent.keys));
    lent.memory = TRY(add_memory(setup, view, lent.context));
    TRY(name_keys_left_to_rig(setup));
    add_files(setup, first_share, lent.context);

    boost::json::array needs;
    for (const auto& need : lending.needs)
        needs.push_back(to_json(Strings{need.kind, need.value, need.hook, need.if_guard}));
    about["needs"] = std::move(needs);
    about["program_folders"] = to_json(names_of(lending.program_folders));
    about["memory"] = to_json(lent.memory.str());
    about["arguments"] = to_json(setup.arguments);
    about["plugins"] = setup.has_plugins ? 1 : 0;
    about["switched_on_by_project"] = to_json(setup.switched_on_by_project);
    about["notices"] = to_json(setup.notices);
    lent.context["about"] = json_line(about);
    return lent;
}

}  // namespace berm::agents
