#include "task/launch/draft.hpp"

#include "boundary/view/toolchains.hpp"
#include "engine/claim.hpp"
#include "layers/private_git.hpp"
#include "planner/network_options.hpp"
#include "task/devcontainer/root_plan.hpp"
#include "task/launch/agent_files.hpp"
#include "task/launch/git_access.hpp"
#include "task/launch/lent_files.hpp"
#include "task/result/task_files.hpp"
#include "task/result/task_memory.hpp"
#include "task/store/attempts.hpp"
#include "task/tools/tools.hpp"

namespace berm {
namespace {

constexpr const char* prompt_file = "/etc/berm/prompt";

// Setup and a clean room get only the settings that the table says affect them.
Configuration narrowed_for(const Start& start, Configuration configuration) {
    const auto affects = start.purpose == Purpose::verify ? SettingSpec::clean_room : SettingSpec::setup;
    auto options = affecting(configuration.settings.written, affects).followed_by(start.options);
    auto& devcontainer = configuration.devcontainer;
    if (devcontainer) devcontainer->ports.clear();
    // Packages are added by a user who only seems to be root, and serve sandboxes with any variables.
    if (makes_image(start.purpose)) options.remove(setting::root);
    if (makes_image(start.purpose) && devcontainer) devcontainer->environment.clear();
    configuration.settings = Settings(std::move(options));
    return configuration;
}

Result<agents::Fitted> fit_requested_agent(Plan& plan, const TaskContext& context, const Settings& settings,
                                           const Start& start) {
    const auto& host = context.project.host;
    const auto& request = start.request;
    if (!request.agent) return agents::Fitted{};
    if (start.purpose == Purpose::login) {
        TRY(agents::fit_login(plan, host, TRY(agents::find_agent(host, request.agent->name)),
                              request.agent->arguments));
        return agents::Fitted{};
    }
    const auto measure_context = [&]() -> Result<std::uint32_t> {
        return TRY(examine_model(plan.gateway.model, {})).context;
    };
    const auto view = TRY(view_for_agent(context.project, context.repository, settings));
    const auto lent = TRY(lent_context_of(context, request.agent->name));
    auto fitted = TRY(agents::fit_agent(
        plan, {host, settings, *request.agent, view, start.continues_conversation, measure_context,
               start.continues_conversation ? latest_session(context.task.folder) : "", lent ? &*lent : nullptr}));
    const auto& agent = *request.agent;
    if (!agent.prompt && agent.arguments.empty() && !request.wiring.is_interactive())
        return fail("{0} needs a terminal, or something to do: `berm run {0} -p TEXT`, or `-p -` for standard input",
                    agent.name);
    if (fitted.memory) append(fitted.notices, TRY(give_memory(context.task.folder, *fitted.memory, plan)));
    return fitted;
}

void fit_to_task(Plan& plan, const Start& start, const Task& task) {
    const auto& record = task.record;
    if (const auto& round = start.request.round) {
        append(plan.environment, round->environment);
        plan.environment.push_back(fmt::format("BERM_PROMPT_FILE={}", prompt_file));
        plan.system_files.push_back({prompt_file, round->prompt});
    }
    if (!record.conflicts.empty()) plan.environment.push_back("BERM_CONFLICTS=" + join(record.conflicts, "\n"));
    // The task must be able to mend a service that it broke.
    plan.services_may_fail = start.is_resumed;
    for (const auto& path : plan.kept_in_home) {
        if (const auto kept = kept_path(task.folder, path); exists(kept)) plan.moved_into_home.push_back({kept, path});
    }
    plan.keeps = record.throwaway ? Keeps::nothing : Keeps::project;
}

void fit_to_purpose(Plan& plan, const Start& start, const Settings& settings) {
    // The user wrote this command, and nobody is asked about it.
    plan.commands.unlisted_by_trusted = Answer::allow;
    plan.keeps = keeps_layer(start.purpose) ? Keeps::project_and_home : Keeps::nothing;
    plan.gateway.replay = start.replay;
    if (start.withholds_login) std::erase_if(plan.gateway.logins, start.withholds_login);
    if (start.purpose == Purpose::packages) {
        devcontainer::fit_to_image_step(plan);
    } else if (start.purpose == Purpose::build) {
        plan.user_namespaces = true;
        plan.mounting = confine::Mounting::for_builder;
        plan.commands.rules.clear();
        // The user's toolchains give way.
        plan.shares = start.build.shares;
        append(plan.system_files, start.build.files);
    } else if (start.purpose == Purpose::setup) {
        plan.reports_reads = true;
        std::erase_if(plan.commands.rules, [](const CommandRule& rule) { return rule.name == "dependency"; });
        for (auto& share : plan.shares) hide_credentials(share);
    } else {
        plan.reports_tests = true;
        plan.report_globs = Globs::in_project(settings.test_reports, plan.project).lines();
    }
}

}  // namespace

Result<Draft> draft_plan(const TaskContext& context, const Start& start, const Tier& tier,
                         const std::optional<Image>& image) {
    const auto& [project, repository, task, whole, deadline] = context;
    const auto& request = start.request;
    auto configuration = has_export(start.purpose) ? whole : narrowed_for(start, whole);
    const bool is_conversation =
        start.purpose == Purpose::work && request.wiring.is_interactive() &&
        (request.agent ? !request.agent->prompt : request.command == Strings{identity_in_box().shell.str()});
    if (is_conversation) ask_about_hosts_by_default(configuration.settings);
    const bool is_attended = request.wiring.has_terminal() || request.attachment == Attachment::detached;
    auto plan = TRY(make_plan({project.host, configuration, request.command, repository.top,
                               start.directory.empty() ? repository.top : start.directory, repository.common_directory,
                               is_attended, image, tier.usual_size()}));
    if (configuration.settings.docker)
        plan.engine_socket = TRY(engine::find_engine_socket(engine::Engines::docker_or_podman));
    plan.asking.search_path = repository.git.variable("PATH");
    plan.asking.about_ports = start.purpose == Purpose::work || start.purpose == Purpose::round;
    plan.asking.is_conversation = is_conversation;
    auto git_config = system_git_config(repository);
    // The project stays the user's, and root's git would refuse it.
    if (plan.as_root) git_config.content += "[safe]\n\tdirectory = *\n";
    if (plan.asking.about_ports || start.purpose == Purpose::setup)
        git_config.content += TRY(plan_git_access(plan, configuration.settings, repository.config));
    plan.system_files.push_back(std::move(git_config));
    auto notices = TRY(tools::fit_plan(plan, project, configuration.settings, start.purpose));
    if (const auto& asked = configuration.settings;
        asked.untrusted && !(asked.allow_git.empty() && asked.allow_git_push.empty()))
        notices.emplace_back("an untrusted task never gets your ssh keys, so git over ssh stays closed");
    auto agent = TRY(fit_requested_agent(plan, context, configuration.settings, start));
    if (start.request.round)
        plan.environment.push_back(fmt::format("BERM_ATTEMPT={}", TRY(attempt_number(task.folder.path()))));
    has_export(start.purpose) ? fit_to_task(plan, start, task) : fit_to_purpose(plan, start, whole.settings);
    devcontainer::fit_to_lifecycle(plan, configuration, start.purpose);
    plan.environment.push_back("BERM_TASK=" + task.name().str());
    return Draft{std::move(plan), std::move(agent), std::move(notices)};
}

}  // namespace berm
