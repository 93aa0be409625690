#include "boundary/sandbox/guest_settings.hpp"

namespace berm::confine {
namespace {

std::vector<Port> ports_to_share(const Plan& plan) {
    const auto& network = plan.gateway.rules;
    if (network.rules.empty() && !plan.company.has_peers) return {};
    std::vector<Port> ports(protocol::commonly_tried_ports.begin(), protocol::commonly_tried_ports.end());
    for (const auto& rule : network.rules) append(ports, rule.pattern.ports);
    return ports;
}

}  // namespace

protocol::Configure guest_settings(const Plan& plan, const Root& root, bool has_notifications) {
    Strings decoys;
    decoys.reserve(plan.decoys.size());
    for (const auto& path : plan.decoys) decoys.push_back((plan.home / path).str());
    auto readable = root.readable;
    // The guest is also the shim in front of `go` and `cargo`, git's ssh command, and an image's sudo.
    if (plan.reports_tests || plan.git.is_offered || plan.image) readable.emplace_back(protocol::guest_in_box);
    return {.readable = readable,
            .writable = root.writable,
            .host_ports = plan.host_ports,
            .shared_ports = has_notifications ? ports_to_share(plan) : std::vector<Port>{},
            .most_processes = plan.limits.pids,
            .largest_file = plan.limits.disk.count,
            .mend_renames = has_notifications,
            .user_namespaces = plan.user_namespaces,
            .judge_commands = has_notifications && !plan.company.is_service && plan.mounting == Mounting::refused,
            .watches_ports = plan.asking.about_ports,
            .commands = plan.commands,
            .services = plan.services,
            .services_may_fail = plan.services_may_fail,
            .start_commands = plan.start_commands,
            .decoys = decoys,
            .watched_folder = plan.reports_reads ? plan.project.str() : "",
            .as_root = plan.as_root,
            .pretends_root = plan.pretends_root,
            .mounts_for_builder = plan.mounting == Mounting::for_builder,
            .has_docker = !plan.engine_socket.empty(),
            .reports = {plan.reports_tests ? plan.project.str() : "", plan.report_globs},
            .company = plan.company};
}

Result<Strings> notices_of_missed(const std::vector<Share>& shares, const std::vector<Path>& missed_targets) {
    Strings notices;
    for (const auto& share : shares) {
        if (!contains(missed_targets, share.target)) continue;
        notices.push_back(
            fmt::format("{} cannot be shown: no overlay can be mounted on it, which happens when another file system "
                        "is mounted beneath it",
                        share.source));
        if (share.required) return fail("{}. Name a folder inside it instead", notices.back());
    }
    return notices;
}

}  // namespace berm::confine
