#pragma once

// A task's networks. An engine's bridge would be a device of the host, so berm makes its own, in a helper container
// that has no other device: the switch. Each container lives in the network namespace of another helper, its holder,
// which has a veth pair to the switch for each network and answers the container's look-ups.

#include <list>

#include "helpers/docker/filters.hpp"
#include "helpers/docker/helper.hpp"
#include "helpers/docker/network_bodies.hpp"

namespace berm::docker {

// A holder is named by the id of its helper container. Any thread may use this.
class TaskNetworks {
public:
    explicit TaskNetworks(TaskEngine& engine);

    // A network is named by its name, its id, or the start of its id.
    Result<std::string> create(NetworkWish wish);
    Result<> remove(const std::string& network);
    Result<Json> inspect(const std::string& network);
    boost::json::array list(const Filters& filters);

    // With `gateway_ports`, a name that is no container's leads to the gateway.
    Result<std::string> hold(const Attachment& attachment, std::vector<Port> gateway_ports = {});
    // A holder goes once `release` has been called for `hold` and for each `share`.
    void share(const std::string& holder);
    void release(const std::string& holder);

    // Docker gives a container its holder's resolv.conf, and Podman does not.
    static Result<> point_to_resolver(const Engine& engine, const std::string& container);

    struct Tenant {
        std::string id;
        std::string name;
        bool is_running = false;  // only then do others find it by name
    };
    Result<> set_tenant(const std::string& holder, Tenant tenant);
    Result<> connect(const std::string& holder, EndpointWish wish);
    Result<> disconnect(const std::string& holder, const std::string& network);
    // As Docker's NetworkSettings.Networks.
    boost::json::object endpoints_of(const std::string& holder);

private:
    struct Network : NetworkWish {
        std::string id;
        std::string created;
    };
    struct Endpoint : EndpointWish {
        const Network* on = nullptr;
        std::string link;
    };
    struct Holder {
        Helper helper;
        std::string hostname;
        std::string hosts_lines;
        protocol::KnownNames told;
        Tenant tenant;
        std::vector<Endpoint> endpoints;
        unsigned users = 1;

        [[nodiscard]] const Endpoint* endpoint_on(const Network* network) const;
    };

    Result<const Network*> find(const std::string& reference) const;
    Result<Holder*> holder_named(const std::string& id);
    Result<std::string> switch_container();
    [[nodiscard]] Result<std::uint32_t> free_address(const Network& network, std::uint32_t wanted) const;
    Result<> plug(Holder& holder, EndpointWish wish);
    static Result<> unplug(Holder& holder, const Network* network);
    [[nodiscard]] protocol::KnownNames names_for(const Holder& holder) const;
    Result<> tell_names(const Holder* needed);
    [[nodiscard]] Json view_of(const Network& network) const;

    TaskEngine& engine_;
    std::mutex mutex_;
    std::optional<Helper> switch_;
    std::list<Network> networks_;
    std::map<std::string, Holder> holders_;
    unsigned links_made_ = 0;
};

}  // namespace berm::docker
