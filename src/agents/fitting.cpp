#include "agents/fitting.hpp"

#include <bit>

#include "agents/agent_setup.hpp"
#include "agents/borrowing.hpp"
#include "agents/login_store.hpp"
#include "agents/rules_text.hpp"
#include "agents/settings_file.hpp"
#include "base/process.hpp"

namespace berm::agents {
namespace {

constexpr std::size_t longest_prompt = 120 * 1024;  // the kernel takes 128K in one argument
// No tokenizer gets more into a token on average.
constexpr std::size_t bytes_a_token = 5;

Blanks first_blanks(const Plan& plan) {
    const auto now = std::string(cut(rfc3339(time_now()), '.').first) + "Z";
    return {{"home", plan.home.str()}, {"project", plan.project.str()}, {"now", now}};
}

Result<> use_local_model(AgentSetup& setup, const Fitting& fitting) {
    const auto& agent = setup.agent;
    const auto& model = setup.plan.gateway.model;
    if (!agent.local)
        return fail("{} cannot use a local model: {}. {}, and leave --local-model out", agent.title, agent.no_local,
                    ways_to_a_model(agent));
    const std::uint64_t context = TRY(fitting.measure_context());
    const auto needed = agent.least_context + (fitting.run.prompt.value_or("").size() / bytes_a_token);
    const auto wanted = std::bit_ceil(std::max(comfortable_context, needed * 3 / 2));
    if (context != 0 && context < std::max(comfortable_context, needed)) {
        const auto problem = fmt::format(
            "the server gives {} a context of {} tokens, and {} needs about {} {}. Raise it: `OLLAMA_CONTEXT_LENGTH={} "
            "ollama serve`, or `--ctx-size` for llama-server",
            model.name, context, agent.title, context < needed ? needed : wanted,
            context < needed ? "to work at all" : "to work well", wanted);
        if (context < needed && fitting.run.prompt) return fail("{}", problem);
        setup.notices.push_back(problem);
    }
    if (context == 0) {
        setup.notices.push_back(fmt::format(
            "the server does not say how large a context {} gets, so {} is told {} tokens. Give it at least that many",
            model.name, agent.title, comfortable_context));
    }
    drop_other_keys(setup, "");
    setup.blanks["model"] = model.name;
    setup.blanks["model_url"] = fmt::format("http://127.0.0.1:{}", static_cast<unsigned>(model.inside().port));
    const auto whole = context != 0 ? context : comfortable_context;
    const auto output = std::clamp<std::uint64_t>(context / 8, 4096, 32000);
    setup.blanks["context"] = std::to_string(whole);
    setup.blanks["output"] = std::to_string(output);
    setup.blanks["input"] = std::to_string(whole - std::min(output, whole / 2));
    return setup.add(*agent.local);
}

Result<Strings> form_of(const AgentPreset& agent, const Fitting& fitting) {
    const auto& prompt = fitting.run.prompt;
    if (prompt && (trim(*prompt).empty() || prompt->size() > longest_prompt || contains(*prompt, '\0')))
        return fail("-p takes text of up to 120K. For more, put it in a file of the project, and name that");
    const auto& resuming = prompt ? agent.resume_unattended : agent.resume;
    const bool lacks_session = fitting.session.empty() && contains(resuming, "${session}");
    if (fitting.continues && !resuming.empty() && !lacks_session) return resuming;
    if (prompt && agent.unattended.empty())
        return fail("the preset of {} has no `unattended`, so it takes no -p", agent.name);
    return prompt ? agent.unattended : agent.interactive;
}

void write_settings(AgentSetup& setup) {
    auto& plan = setup.plan;
    for (const auto& [file, settings] : setup.settings_files) {
        const auto place = file.is_absolute() ? file : plan.home / file;
        const auto text = settings_text(file, settings);
        if (plan.project.contains(place)) {
            setup.project_files.push_back({place.relative_to(plan.project), text, 0600});
        } else {
            plan.home_files.push_back({place.relative_to(plan.home), text, 0600});
        }
    }
}

}  // namespace

Result<Fitted> fit_agent(Plan& plan, const Fitting& fitting) {
    const auto agent = find_agent(fitting.host, fitting.run.name);
    if (!agent) return fail("{}", agent.error().message);
    AgentSetup setup{fitting.host, *agent, fitting.settings, plan, first_blanks(plan)};
    const auto program = TRY(setup.bring_program());
    setup.bring_tools();
    const auto form = TRY(form_of(*agent, fitting));
    const auto rules = rules_text(fitting.settings, Reader::in_sandbox);
    std::optional<Borrowing> lent;
    if (fitting.lent != nullptr) lent.emplace(setup, *fitting.lent);
    TRY(lent ? lent->bring_home(rules) : bring_home(setup, fitting.project, rules));
    TRY(setup.add(agent->additions));
    TRY(setup.add(setup.has_plugins ? agent->plugins.with : agent->plugins.without));
    TRY(plan.gateway.model.name.empty() ? bring_credentials(setup) : use_local_model(setup, fitting));
    add_routes(setup);
    bring_variables(setup, lent ? lent->tuning_variables() : environment_entries());
    TRY(lent ? bring_lent_servers(setup, lent->servers()) : bring_mcp_servers(setup));
    const auto memory = TRY(lent ? lent->memory() : find_memory(setup, fitting.project));
    write_settings(setup);

    append(setup.arguments, fitting.run.arguments);
    if (fitting.run.prompt) setup.blanks["prompt"] = *fitting.run.prompt;
    setup.blanks["session"] = fitting.session;
    plan.command = {program.str()};
    for (const auto& word : form)
        append(plan.command, word == "${arguments}" ? setup.arguments : Strings{TRY(fill_in(word, setup.blanks))});
    if (!contains(form, "${arguments}"))
        plan.command.insert(plan.command.begin() + 1, setup.arguments.begin(), setup.arguments.end());
    plan.asking.unasked = agent->unasked;
    plan.kept_in_home = {agent->conversation.begin(), agent->conversation.end()};
    return Fitted{setup.notices, setup.opened, setup.network_paths, std::move(setup.project_files), memory};
}

Result<> fit_login(Plan& plan, const Host& host, const AgentPreset& agent, const Strings& arguments) {
    const Settings none;
    AgentSetup setup{host, agent, none, plan, first_blanks(plan)};
    const auto program = TRY(setup.bring_program());
    TRY(setup.add(agent.additions));
    TRY(setup.add(agent.plugins.without));
    write_settings(setup);
    plan.command = {program.str()};
    append(plan.command, arguments);
    if (agent.login) plan.kept_in_home = {agent.login->file};
    return {};
}

}  // namespace berm::agents
