#include "task/services/provision.hpp"

#include "protocol/inspect_messages.hpp"
#include "task/launch/image.hpp"

namespace berm::services {
namespace {

constexpr std::uint32_t least_millicores = 10;

Result<> check_sharing(const Composition& composition, const Tier& tier) {
    std::map<std::string, std::string> users;
    for (const auto& service : composition.services) {
        for (const auto& mount : service.mounts) {
            if (mount.kind != ServiceMount::Kind::volume || mount.source.empty()) continue;
            if (const auto [first, is_new] = users.emplace(mount.source, service.name); !is_new)
                return fail(
                    "the services {} and {} share the volume {}, which the {} tier cannot do. Give each its own "
                    "volume, or choose native, podman or docker with --isolation",
                    first->second, service.name, mount.source, tier.name());
        }
    }
    return {};
}

Result<> check_runnable(const Composition& composition, const Tier& tier) {
    const auto abilities = tier.for_services();
    if (!abilities.runs)
        return fail(
            "the {} tier cannot run the services of a Compose file, such as {}. Choose another with --isolation",
            tier.name(), composition.services.front().name);
    for (const auto& service : composition.services) {
        // The name becomes that of a folder and a file.
        if (service.name.empty() || service.name.starts_with('.') || contains(service.name, '/') ||
            service.name.size() > 200)
            return fail("'{}' cannot be a service's name. Begin it with a letter, and keep it short", service.name);
    }
    return abilities.shares_volumes ? Result<>{} : check_sharing(composition, tier);
}

Limits part_of(Limits limits, std::size_t parts) {
    const auto count = static_cast<std::uint32_t>(parts);
    limits.pids = std::max(limits.pids / count, 1U);
    if (limits.cpus)
        limits.cpus = Millicores{std::max(static_cast<std::uint32_t>(*limits.cpus) / count, least_millicores)};
    return limits;
}

}  // namespace

Strings Provision::key() const {
    Strings words;
    for (const auto& [spec, image] : services) {
        protocol::encode(protocol::FromInspect(Composition{.services = {spec}}), words.emplace_back());
        append(words, names_of(image.layers));
    }
    return words;
}

Result<Provision> provide(const Project& project, const Repository& repository, const Configuration& configuration,
                          const Tier& tier, bool afresh) {
    const auto& composition = configuration.composition;
    if (!composition || composition->services.empty()) return Provision{};
    TRY(check_runnable(*composition, tier));
    Provision provision{.task = composition->task};
    for (const auto& spec : composition->services) {
        auto image = provide_image(project, repository, configuration, tier,
                                   {.source = spec.image,
                                    .build = spec.build,
                                    .is_untrusted = !composition->is_trusted,
                                    .is_only_a_name = true,
                                    .afresh = afresh});
        if (!image)
            return fail(
                "the service {}: {}. If tasks do not need it, name the others with --compose-service, or in "
                "`compose_services`",
                spec.name, image.error().message);
        provision.services.push_back({spec, std::move(*image)});
    }
    return provision;
}

void make_room(Plan& plan, const Provision& provision, const Tier& tier) {
    if (provision.services.empty()) return;
    plan.company = {.has_peers = true, .is_reached = provision.task.has_value()};
    for (const auto& service : provision.services) {
        plan.commands.surroundings.services.push_back(lower_case(service.spec.name));
        append(plan.commands.surroundings.services, service.spec.aliases);
    }
    if (tier.for_services().splits_limits) plan.limits = part_of(plan.limits, 2);
}

Limits limits_beside(const Plan& task, const Provision& provision, const Tier& tier) {
    return tier.for_services().splits_limits ? part_of(task.limits, provision.services.size()) : task.limits;
}

}  // namespace berm::services
