#include "helpers/docker/task_networks.hpp"

#include <ranges>
#include <set>

#include "base/encoding.hpp"
#include "base/tar.hpp"
#include "helpers/docker/routes.hpp"

namespace berm::docker {
namespace {

constexpr std::size_t most_networks = 64;
constexpr Subnet default_subnet{0xac110000, 16};
constexpr std::size_t short_id = 12;

}  // namespace

TaskNetworks::TaskNetworks(TaskEngine& engine) : engine_(engine) {
    networks_.push_back({{default_network, default_subnet}, random_hex(32), time_now()});
}

const TaskNetworks::Endpoint* TaskNetworks::Holder::endpoint_on(const Network* network) const {
    const auto found = std::ranges::find(endpoints, network, &Endpoint::on);
    return found == endpoints.end() ? nullptr : &*found;
}

Result<const TaskNetworks::Network*> TaskNetworks::find(const std::string& reference) const {
    auto found = std::ranges::find(networks_, reference, &Network::name);
    if (found == networks_.end() && reference.size() >= short_id)
        found = std::ranges::find_if(networks_, [&](const Network& one) { return one.id.starts_with(reference); });
    if (found == networks_.end()) return reject(status::not_found, "network {} not found", reference.substr(0, 200));
    return &*found;
}

Result<TaskNetworks::Holder*> TaskNetworks::holder_named(const std::string& id) {
    const auto found = holders_.find(id);
    if (found == holders_.end()) return reject(status::bad_request, "that container has no network of its own");
    return &found->second;
}

Result<std::string> TaskNetworks::create(NetworkWish wish) {
    if (engine_.settings().has_own_kernel) {
        return reject(status::forbidden, "under the runtime {}, containers have no network. Publish a port, with -p",
                      engine_.settings().runtime);
    }
    const Lock lock(mutex_);
    if (find(wish.name) || contains(split("host none default", ' '), wish.name))
        return reject(status::conflict, "network with name {} already exists", wish.name);
    if (networks_.size() > most_networks)
        return reject(status::forbidden, "a task can have {} networks at most. Remove some", most_networks);
    const auto is_taken = [&](const Subnet& subnet) {
        return std::ranges::any_of(networks_, [&](const Network& one) { return one.subnet.overlaps(subnet); });
    };
    // Files that fix their subnets seldom choose these.
    for (Subnet next{0x0ac90000, 24}; wish.subnet.prefix == 0; next.first = next.last() + 1) {
        if (!is_taken(next)) wish.subnet = next;
    }
    if (is_taken(wish.subnet)) return reject(status::conflict, "Pool overlaps with other one on this address space");
    return networks_.emplace_back(Network{std::move(wish), random_hex(32), time_now()}).id;
}

Result<> TaskNetworks::remove(const std::string& network) {
    const Lock lock(mutex_);
    const auto* found = TRY(find(network));
    if (found == &networks_.front()) return reject(status::conflict, "bridge is a pre-defined network");
    for (const auto& holder : std::views::values(holders_)) {
        if (holder.tenant.is_running && holder.endpoint_on(found) != nullptr)
            return reject(status::conflict, "network {} has active endpoints", found->name);
    }
    for (auto& holder : std::views::values(holders_)) best_effort(unplug(holder, found));
    if (switch_) best_effort(switch_->ask(protocol::RemoveLink{found->id.substr(0, short_id)}));
    networks_.remove_if([&](const Network& one) { return &one == found; });
    return tell_names(nullptr);
}

Json TaskNetworks::view_of(const Network& network) const {
    using boost::json::object;
    const auto with_prefix = [&](std::uint32_t address) {
        return fmt::format("{}/{}", ipv4_text(address), network.subnet.prefix);
    };
    object members;
    for (const auto& holder : std::views::values(holders_)) {
        if (const auto* endpoint = holder.endpoint_on(&network); endpoint != nullptr && holder.tenant.is_running)
            members[holder.tenant.id] = {{"Name", holder.tenant.name}, {"IPv4Address", with_prefix(endpoint->address)}};
    }
    const object pool{{"Subnet", with_prefix(network.subnet.first)}, {"Gateway", ipv4_text(network.subnet.first + 1)}};
    return object{{"Name", network.name},
                  {"Id", network.id},
                  {"Created", network.created},
                  {"Scope", "local"},
                  {"Driver", "bridge"},
                  {"IPAM", object{{"Driver", "default"}, {"Config", boost::json::array(1, pool)}}},
                  {"Internal", network.is_internal},
                  {"Containers", members},
                  {"Options", object()},
                  {"Labels", network.labels}};
}

Result<Json> TaskNetworks::inspect(const std::string& network) {
    const Lock lock(mutex_);
    return view_of(*TRY(find(network)));
}

boost::json::array TaskNetworks::list(const Filters& filters) {
    const Lock lock(mutex_);
    boost::json::array views;
    for (const auto& network : networks_) {
        if (filters.takes_name(network.name) && filters.takes_id("id", network.id) &&
            filters.takes_labels(network.labels) && filters.takes("driver", {"bridge"}) &&
            filters.takes("type", {&network == &networks_.front() ? "builtin" : "custom"}))
            views.push_back(view_of(network));
    }
    return views;
}

Result<std::string> TaskNetworks::switch_container() {
    const Lock lock(mutex_);
    if (!switch_) switch_.emplace(TRY(Helper::start(engine_, {"network", {"NET_ADMIN"}})));
    return switch_->container();
}

Result<std::string> TaskNetworks::hold(const Attachment& attachment, std::vector<Port> gateway_ports) {
    // A holder finds the switch's network namespace as that of its process 1.
    auto helper = TRY(Helper::start(engine_, {"network",
                                              {"NET_ADMIN", "NET_BIND_SERVICE"},
                                              attachment.hostname,
                                              {{"PidMode", "container:" + TRY(switch_container())}}}));
    auto id = helper.container();
    Lock lock(mutex_);
    auto& holder = holders_
                       .emplace(id, Holder{std::move(helper),
                                           attachment.hostname,
                                           attachment.hosts_lines,
                                           {.gateway_ports = std::move(gateway_ports)}})
                       .first->second;
    Result<> outcome;
    for (const auto& wish : attachment.endpoints) {
        if (outcome) outcome = plug(holder, wish);
    }
    if (outcome) outcome = tell_names(&holder);
    lock.unlock();
    if (outcome) return id;
    release(id);
    return Failure(outcome.error());
}

Result<> TaskNetworks::point_to_resolver(const Engine& engine, const std::string& container) {
    if (!engine.is_podman()) return {};
    TRY(engine.ask({.method = "PUT",
                    .target = fmt::format("/containers/{}/archive?path=/&copyUIDGID=false", container),
                    .body = tar_of({{"etc/resolv.conf", "nameserver 127.0.0.11\nsearch .\n"}}),
                    .is_archive = true}));
    return {};
}

void TaskNetworks::share(const std::string& holder) {
    const Lock lock(mutex_);
    if (const auto found = holder_named(holder)) ++(*found)->users;
}

void TaskNetworks::release(const std::string& holder) {
    Lock lock(mutex_);
    const auto found = holder_named(holder);
    if (!found || --(*found)->users != 0) return;
    // The kernel ends a namespace late, and its addresses may be handed out again by then.
    while (!(*found)->endpoints.empty()) best_effort(unplug(**found, (*found)->endpoints.back().on));
    holders_.erase(holder);
    best_effort(tell_names(nullptr));
    lock.unlock();
    best_effort(engine_.remove_container(holder));
}

Result<std::uint32_t> TaskNetworks::free_address(const Network& network, std::uint32_t wanted) const {
    const auto is_free = [&](std::uint32_t address) {
        return std::ranges::none_of(std::views::values(holders_), [&](const Holder& holder) {
            const auto* endpoint = holder.endpoint_on(&network);
            return endpoint != nullptr && endpoint->address == address && (wanted == 0 || holder.tenant.is_running);
        });
    };
    const auto& subnet = network.subnet;
    if (wanted > subnet.first && wanted < subnet.last() && is_free(wanted)) return wanted;
    if (wanted != 0) return reject(status::conflict, "{} is not a free address of {}", ipv4_text(wanted), network.name);
    // From the top, since files that fix some addresses take low ones. The first is the gateway's, which nobody has.
    for (auto address = subnet.last() - 1; address > subnet.first + 1; --address) {
        if (is_free(address)) return address;
    }
    return reject(status::conflict, "the network {} has no free address", network.name);
}

Result<> TaskNetworks::plug(Holder& holder, EndpointWish wish) {
    const auto* network = TRY(find(wish.network));
    if (holder.endpoint_on(network) != nullptr)
        return reject(status::conflict, "endpoint already exists in network {}", network->name);
    wish.address = TRY(free_address(*network, wish.address));
    std::string link;
    for (unsigned number = 0; link.empty() || contains(std::views::transform(holder.endpoints, &Endpoint::link), link);)
        link = fmt::format("eth{}", number++);
    const auto outer = fmt::format("veth{}", ++links_made_);
    TRY(holder.helper.ask(protocol::AddLink{link, outer, wish.address, network->subnet.prefix}));
    holder.endpoints.push_back({std::move(wish), network, link});
    return switch_->ask(protocol::JoinBridge{outer, network->id.substr(0, short_id)});
}

Result<> TaskNetworks::unplug(Holder& holder, const Network* network) {
    const auto found = std::ranges::find(holder.endpoints, network, &Endpoint::on);
    if (found == holder.endpoints.end()) return reject(status::conflict, "it is not connected to {}", network->name);
    const auto link = found->link;
    holder.endpoints.erase(found);
    return holder.helper.ask(protocol::RemoveLink{link});
}

protocol::KnownNames TaskNetworks::names_for(const Holder& holder) const {
    const auto own = holder.endpoints.empty() ? "127.0.0.1" : ipv4_text(holder.endpoints.front().address);
    protocol::KnownNames known{{},
                               fmt::format("127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n{}{} {}\n",
                                           holder.hosts_lines, own, holder.hostname),
                               holder.told.gateway_ports};
    // Podman writes a container's /etc/hosts by itself.
    for (const auto line : split(known.hosts_file, '\n')) {
        const auto [text, name] = cut(line, ' ');
        if (const auto address = parse_ipv4(text); address) known.peers.push_back({lower_case(name), *address});
    }
    for (const auto& mine : holder.endpoints) {
        for (const auto& peer : std::views::values(holders_)) {
            const auto* theirs = peer.endpoint_on(mine.on);
            if (theirs == nullptr || !peer.tenant.is_running) continue;
            Strings names;
            if (mine.on != &networks_.front()) {
                names = {peer.tenant.name, peer.tenant.id.substr(0, short_id), peer.hostname};
                append(names, theirs->aliases);
                for (const auto& name : Strings(names)) names.push_back(name + '.' + mine.on->name);
            }
            for (const auto& link : mine.links) {
                if (const auto [other, name] = cut(link, ':'); Path(other).name() == peer.tenant.name)
                    names.push_back(Path(name.empty() ? other : name).name());
            }
            for (const auto& name : std::set(names.begin(), names.end()))
                known.peers.push_back({lower_case(name.substr(0, 253)), theirs->address});
        }
    }
    return known;
}

// One holder that has died must not stop the others.
Result<> TaskNetworks::tell_names(const Holder* needed) {
    Result<> outcome;
    for (auto& holder : std::views::values(holders_)) {
        auto names = names_for(holder);
        if (names == holder.told) continue;
        holder.told = std::move(names);
        if (auto told = holder.helper.ask(holder.told); &holder == needed) outcome = std::move(told);
    }
    return outcome;
}

Result<> TaskNetworks::set_tenant(const std::string& holder, Tenant tenant) {
    const Lock lock(mutex_);
    auto* found = TRY(holder_named(holder));
    found->tenant = std::move(tenant);
    return tell_names(found);
}

Result<> TaskNetworks::connect(const std::string& holder, EndpointWish wish) {
    const Lock lock(mutex_);
    auto* found = TRY(holder_named(holder));
    TRY(plug(*found, std::move(wish)));
    return tell_names(found);
}

Result<> TaskNetworks::disconnect(const std::string& holder, const std::string& network) {
    const Lock lock(mutex_);
    auto* found = TRY(holder_named(holder));
    TRY(unplug(*found, TRY(find(network))));
    return tell_names(found);
}

boost::json::object TaskNetworks::endpoints_of(const std::string& holder) {
    const Lock lock(mutex_);
    boost::json::object views;
    const auto found = holder_named(holder);
    if (!found) return views;
    for (const auto& endpoint : (*found)->endpoints) {
        views[endpoint.on->name] = {{"NetworkID", endpoint.on->id},
                                    {"Aliases", to_json(endpoint.aliases)},
                                    {"Gateway", ipv4_text(endpoint.on->subnet.first + 1)},
                                    {"IPAddress", ipv4_text(endpoint.address)},
                                    {"IPPrefixLen", endpoint.on->subnet.prefix}};
    }
    return views;
}

}  // namespace berm::docker
