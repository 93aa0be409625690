#include "task/aside.hpp"

#include <unistd.h>
#include <span>
#include "base/console.hpp"
#include "base/tree.hpp"
#include "config/path_presets.hpp"
#include "config/toolchains.hpp"
#include "reports/report_reader.hpp"
#include "rules/globs.hpp"
#include "task/planning.hpp"

namespace berm {
namespace {

constexpr Duration usual_aside_time = std::chrono::minutes(30);

Configuration configuration_for(const Configuration& whole, const Aside& aside) {
    const auto shared = whole.options.only({"root", "user-namespaces", "untrusted", "cpus", "memory", "pids", "disk",
                                            "io", "image", "image-limit", "package", "runtime", "isolation",
                                            "namespace", "guest-image", "layer-cache", "pod-timeout"});
    auto devcontainer = whole.devcontainer;
    if (devcontainer) devcontainer->ports.clear();
    return {.settings = whole.settings,
            .options = shared.followed_by(aside.options),
            .devcontainer = devcontainer,
            .obstacle = whole.obstacle};
}

Duration time_for(const TaskContext& context) {
    const auto given = parse_duration(context.configuration.options.last("verify-timeout").value_or(""));
    return within_deadline(given.value_or(usual_aside_time), context.deadline).value_or(usual_aside_time);
}

// The user wrote this command, and nobody is asked about it.
void loosen_command_rules(CommandRules& commands, Purpose purpose) {
    commands.unlisted = commands.unlisted_by_trusted = Answer::allow;
    if (purpose == Purpose::setup)
        std::erase_if(commands.rules, [](const CommandRule& rule) { return rule.name == "dependency"; });
}

}  // namespace

Result<Collected> run_aside(const TaskContext& context, Aside aside) {
    const auto& [project, repository, task, whole, deadline] = context;
    const auto* tier = TRY(ready_tier(tier_wish(project.host, whole.options, task.record.isolation)));
    auto plan = TRY(plan_for(project, repository, configuration_for(whole, aside), {"/bin/sh", "-c", aside.command},
                             repository.top, false));
    plan.limits.timeout = time_for(context);
    loosen_command_rules(plan.commands, aside.purpose);
    if (aside.installs_packages) {
        plan.pretends_root = true;
        // They would hold up the packages' own scripts.
        plan.commands.rules.clear();
    } else if (aside.purpose == Purpose::setup) {
        plan.reports_reads = true;
        for (auto& share : plan.shares) hide_credentials(share);
    }
    if (aside.purpose == Purpose::verify) {
        plan.reports_tests = true;
        plan.report_globs = Globs::in_project(whole.options.all("test-report"), repository.top).lines();
    }
    if (aside.narrow_network) TRY(aside.narrow_network(plan));

    auto layers = project.store.layers();
    const auto lease = TRY(layers.lease());
    aside.workspace.branch = task.name().branch();
    aside.workspace.hidden =
        hidden_by(whole.options, repository.top, aside.has_held_out ? HeldOut::shown : HeldOut::hidden);
    plan.workspace = TRY(prepare_workspace(layers, repository, aside.workspace)).plan;
    const auto source = plan.workspace.layers;

    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    const auto layer = scratch.path() / "layer";
    using protocol::Wire;
    auto launched = TRY(start_supervisor({.project = project,
                                          .tier = *tier,
                                          .task = task,
                                          .plan = std::move(plan),
                                          .wiring = {Wire::nothing, Wire::pipe, Wire::with_output},
                                          .attachment = Attachment::attached,
                                          .purpose = aside.purpose,
                                          .state = scratch.path() / "sandbox",
                                          .kept_layer = aside.keep ? layer : Path(),
                                          .is_unlogged = aside.has_held_out}));
    ReportReader reports(repository.top);
    auto collected =
        TRY(collect(std::move(launched), aside.on_line, aside.purpose == Purpose::verify ? &reports : nullptr));
    if (collected.stopped) return Failure(Error{fmt::format("{} was stopped", task.name()), stopped_by_user});
    if (collected.status == 0 && aside.keep) TRY(aside.keep(layer, source));
    return collected;
}

Options downloads_only(const Options& users, Strings downloads) {
    append(downloads, users.all("allow-read"));
    for (const auto& word : users.all("allow")) {
        if (word.starts_with('@')) downloads.emplace_back(cut(word, ':').first);
    }
    auto private_hosts = users.all("allow-private");
    std::erase_if(private_hosts, [&](const std::string& host) { return !contains(downloads, host); });
    Options options(Options::Values{{"allow-read", downloads}});
    if (!private_hosts.empty()) options.add("allow-private", private_hosts);
    return options;
}

LineHandler progress_lines() {
    if (isatty(STDERR_FILENO) == 0) return nullptr;
    return [](const std::string& line) { say("  " + line); };
}

void say_last_lines(std::string_view output) {
    constexpr std::size_t lines_shown = 20;
    const auto lines = split(output, '\n');
    for (const auto line : std::span(lines).last(std::min(lines.size(), lines_shown))) say(fmt::format("  {}", line));
}

std::string describe_outcome(const std::string& command, int status) {
    if (status == 0) return fmt::format("`{}` passed", command);
    if (status == exit_status::timed_out) return fmt::format("`{}` ran out of time", command);
    return fmt::format("`{}` failed with status {}", command, status);
}

}  // namespace berm
