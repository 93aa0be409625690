#include "task/launch/start.hpp"

#include <thread>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "planner/certificates.hpp"
#include "planner/image_plan.hpp"
#include "planner/metering.hpp"
#include "planner/network_options.hpp"
#include "settings/path_presets.hpp"
#include "task/devcontainer/metadata.hpp"
#include "task/launch/added_repositories.hpp"
#include "task/launch/agent_files.hpp"
#include "task/launch/draft.hpp"
#include "task/launch/image.hpp"
#include "task/launch/lent_files.hpp"
#include "task/launch/pins.hpp"
#include "task/launch/setup.hpp"
#include "task/result/agent_edits.hpp"
#include "task/result/gates.hpp"
#include "task/result/task_files.hpp"
#include "task/store/spending.hpp"
#include "task/supervisor/authority.hpp"
#include "task/tools/tools.hpp"

namespace berm {
namespace {

// The summary has the notices too, but may be hours away.
void tell_early(const LaunchRequest& request, const TaskRecord& record, const Configuration& configuration) {
    const bool is_detached = request.attachment == Attachment::detached;
    if (!is_detached && !request.wiring.is_interactive()) return;
    for (const auto& notice : is_detached || request.agent ? record.notices : configuration.notices) say(notice);
}

// An agent's screen covers the notices at once. So what the agent lacks stays in view for a moment, the first time.
void let_user_read(const TaskContext& context, const Strings& lacking) {
    constexpr std::chrono::seconds reading_time{3};
    if (lacking.empty()) return;
    const auto memo = context.project.store.layers().memos() / digest_of({"told", digest_of(lacking)});
    if (exists(memo) || !place_file(memo, "")) return;
    say("the agent starts in a moment");
    std::this_thread::sleep_for(reading_time);
}

// The task must be able to mend a manifest that it broke.
Result<LayerId> setup_to_go_on_with(const TaskContext& context, const ObjectId& commit) {
    auto& record = context.task.record;
    auto layer = ensure_setup(context, record.start, commit, SetupFor::work);
    if (layer || layer.error().code != setup_failed) return layer;
    if (commit != record.start) {
        record.notices.push_back(
            fmt::format("{} on the task's own changes, so it goes on with the start's dependencies",
                        cut(layer.error().message, '\n').first));
        layer = ensure_setup(context, record.start, record.start, SetupFor::work);
    }
    return layer ? layer : Failure(say_setup_output(layer.error(), context.configuration));
}

// The task must also be able to undo a change that the gate would refuse.
Result<> thaw_what_changed(WorkspacePlan& workspace, const Repository& repository, const Work& work) {
    if (workspace.frozen.empty()) return {};
    std::set<Path> changed;
    for (const auto& change : TRY(changes_between(repository.git, work.base, work.tip))) {
        for (auto path = change.path; !path.empty() && changed.insert(path).second;) path = path.parent();
    }
    std::erase_if(workspace.frozen, [&](const Path& root) { return changed.contains(root); });
    return {};
}

Result<Workspace> make_layers(const TaskContext& context, const Start& start, LayerStore& layers) {
    const auto& settings = context.configuration.settings;
    auto& record = context.task.record;
    if (start.purpose == Purpose::packages) {
        TRY(make_folders(start.scratch / "no-project"));
        return Workspace{.plan = {.layers = {start.scratch / "no-project"}}};
    }
    auto wanted = start.workspace;
    wanted.branch = record.name.branch();
    wanted.hidden = hidden_by(settings, context.repository.top, start.has_held_out ? HeldOut::shown : HeldOut::hidden);
    for (const auto& file : settings.env_files) wanted.env_files.push_back(real_path(file).value_or(file).str());
    if (has_export(start.purpose) && settings.setup) {
        wanted.set_up = [&](const ObjectId& commit) {
            // A new task's start is known only now.
            if (!start.is_resumed) record.start = commit;
            return setup_to_go_on_with(context, commit);
        };
    }
    auto workspace = TRY(prepare_workspace(layers, context.repository, wanted));
    TRY(add_lent_files(context, start.purpose, layers, workspace));
    if (start.is_resumed) {
        TRY(thaw_what_changed(workspace.plan, context.repository, {record.start, wanted.from.value()}));
        TRY(offer_task_files(context.task, wanted, workspace.plan, workspace.given, layers));
    }
    return workspace;
}

void note_agent(TaskRecord& record, const LaunchRequest& request, const Plan& plan, const agents::Fitted& fitted) {
    record.opened_for_agent = fitted.opened;
    // A round's prompt holds the last failure, which is no part of what the user typed.
    if (!request.round) record.command = request.agent ? request.agent->words() : request.command;
    if (!request.agent) return;
    if (!request.round) record.agent = request.agent;
    record.kept_in_home = plan.kept_in_home;
    append(record.notices, fitted.notices);
    for (const auto& server : fitted.network_paths) {
        if (!contains(record.network_paths, server)) record.network_paths.push_back(server);
    }
}

// The supervisor saves the record once the sandbox has started.
Result<> put_on_record(const TaskContext& context, const Start& start, const Tier& tier, const Draft& draft,
                       const Workspace& workspace) {
    const auto& configuration = context.configuration;
    auto& record = context.task.record;
    if (!start.is_resumed) record.start = workspace.given.repositories.front().real_start();
    if (!start.is_resumed && start.workspace.base_branches) record.started_on = workspace.started_on;
    if (start.only_prepares && !record.throwaway) TRY(pin_starts(context.repository, record, workspace.given));
    record.checkout = context.repository.top;
    record.options = start.request.options;
    // A shell without the agent's variable must not send the conversation to another provider.
    if (const auto cloud = draft.plan.gateway.cloud.cloud; cloud != Cloud::none && !record.options.has(setting::cloud))
        record.options.add(setting::cloud, {cloud_names.at(static_cast<std::size_t>(cloud))});
    record.configured = configuration.from_files;
    record.isolation = tier.name();
    record.notices.insert(record.notices.begin(), configuration.notices.begin(), configuration.notices.end());
    append(record.notices, workspace.notices);
    note_agent(record, start.request, draft.plan, draft.agent);
    if (start.only_prepares) return context.task.save();
    record.unexported = workspace.given;
    record.unexported->is_attended = start.request.wiring.is_interactive();
    ++record.sandbox_number;
    record.exit_code.reset();
    record.allowed_later.clear();
    note_places(record, draft.plan, context.project.host);
    if (!record.throwaway) TRY(note_agent_files(context.task.folder, draft.agent.project_files));
    if (start.purpose != Purpose::round) tell_early(start.request, record, configuration);
    if (draft.plan.asking.is_conversation && start.request.attachment == Attachment::attached)
        let_user_read(context, draft.agent.notices);
    return {};
}

Result<> count_spending(const TaskContext& context, const Start& start, Draft& draft) {
    const auto& request = start.request;
    const bool has_typed_cap = request.options.has(setting::max_tokens) || request.options.has(setting::max_cost);
    append(draft.notices, TRY(plan_metering(draft.plan, {context.project.host, context.configuration.settings,
                                                         request.round || start.only_prepares,
                                                         request.agent || has_typed_cap, request.agent.has_value()})));
    TRY(open_ledger(draft.plan, context.task));
    if (!request.round) return {};
    const auto reached =
        draft.plan.gateway.metering.caps.reached_by(TRY(usage_of_all_attempts(context.task.folder.path())));
    return reached ? Result<>(refuse("{}", *reached)) : Result<>{};
}

// The gateway starts at the first connection, unless it has something to check that should stop the task from starting.
bool must_launch_early(const Plan& plan) {
    const auto& network = plan.gateway;
    return !network.model.name.empty() || network.cloud.cloud != Cloud::none || !plan.login_file.empty() ||
           !network.replay.recording.empty();
}

// Some agents wait for an open input to end.
protocol::Wiring wiring_for(const LaunchRequest& request) {
    auto wiring = request.wiring;
    if (request.round || (request.agent && request.agent->prompt)) wiring.input = protocol::Wire::nothing;
    return wiring;
}

Plan finish_plan(Plan plan, const TaskContext& context, const Start& start, WorkspacePlan workspace) {
    append(workspace.object_stores, plan.workspace.object_stores);  // of the added repositories
    plan.workspace = std::move(workspace);
    add_accounts_of_setup(plan);
    const auto& authority = plan.gateway.authority.certificate;
    add_trusted_certificates(plan, host_extra_certificates(plan) + (authority.empty() ? "" : as_pem(authority)));
    // Only now, since setup has had its part of the time.
    if (!has_export(start.purpose)) plan.limits.timeout = context.configuration.settings.verify_timeout;
    if (const auto& round = start.request.round) {
        plan.limits.timeout.reset();
        plan.limits.round_timeout = round->time_left;
    }
    if (context.deadline) {
        const auto left = std::max(std::chrono::ceil<Duration>(*context.deadline - Clock::now()), Duration(1));
        plan.limits.timeout = std::min(plan.limits.timeout.value_or(left), left);
    }
    return plan;
}

}  // namespace

Result<Launched> start_sandbox(const TaskContext& given, const Start& start) {
    const auto& [project, repository, task, configured, deadline] = given;
    const auto* chosen = TRY(project.tiers.ready(configured.settings, project.host.data, task.record.isolation));
    const auto& tier = makes_image(start.purpose) ? chosen->for_packages() : *chosen;
    const auto image =
        makes_image(start.purpose) ? start.image : TRY(ensure_image(project, repository, configured, tier));
    const auto configuration =
        start.image ? configured : TRY(devcontainer::with_metadata(configured, image, repository.top));
    const TaskContext context{project, repository, task, configuration, deadline};
    const auto& settings = configuration.settings;
    auto draft = TRY(draft_plan(context, start, tier, image));
    auto provision = has_services(start.purpose) ? TRY(services::provide(project, repository, configuration, tier))
                                                 : services::Provision{};
    services::make_room(draft.plan, provision, tier);
    if (start.purpose == Purpose::work || start.purpose == Purpose::round) TRY(count_spending(context, start, draft));

    auto gateway = TRY(Gateway::make());
    auto& network = draft.plan.gateway;
    if (!network.rules.rules.empty()) TRY(find_host_network());
    if (!start.only_prepares && network.opens_tls) network.authority = make_authority(time_now());
    // It gets ready while git works on the layers.
    if (!start.only_prepares && must_launch_early(draft.plan)) TRY(gateway.launch(draft.plan, network.rules));
    const auto added_leases = TRY(add_repositories(context, start, tier, draft.plan));
    auto layers = project.store.layers();
    auto lease = TRY(layers.lease());
    auto workspace = TRY(make_layers(context, start, layers));
    if (has_export(start.purpose)) TRY(tools::fit_workspace(context, start, draft, layers, workspace));
    add_agent_files(draft.agent.project_files, workspace);
    if (gateway.is_launched()) TRY(gateway.await_ready());

    if (has_export(start.purpose)) TRY(put_on_record(context, start, tier, draft, workspace));
    if (start.only_prepares) return Launched{task.name()};
    const bool needs_pins = has_export(start.purpose) && !task.record.throwaway;
    auto pins = needs_pins ? TRY(pin_submodules(repository, task.record, workspace.given)) : "";
    Supervision supervision{.project = project,
                            .tier = tier,
                            .settings = settings,
                            .task = task,
                            .plan = finish_plan(std::move(draft.plan), context, start, std::move(workspace.plan)),
                            .gateway = std::move(gateway),
                            .wiring = wiring_for(start.request),
                            .attachment = start.request.attachment,
                            .purpose = start.purpose,
                            .state = has_export(start.purpose) ? task.sandbox() : start.scratch / "sandbox",
                            .kept_layer = keeps_layer(start.purpose) ? start.scratch / "layer" : Path(),
                            .layer_lease = std::move(lease),
                            .layers_grew = layers.has_grown() || (settings.setup && !start.is_resumed),
                            .is_unlogged = start.has_held_out,
                            .services = std::move(provision),
                            .pins = std::move(pins)};
    return start_supervisor(supervision);
}

Result<> check_settings(const Project& project, Task& task, const Options& typed) {
    const auto repository = project.checkout_of(task.record);
    const auto configuration = TRY(configure_again(project, task.record, typed));
    const auto& tier = *TRY(project.tiers.ready(configuration.settings, project.host.data, task.record.isolation));
    TRY(draft_plan({project, repository, task, configuration}, {}, tier,
                   TRY(ensure_image(project, repository, configuration, tier))));
    return {};
}

}  // namespace berm
