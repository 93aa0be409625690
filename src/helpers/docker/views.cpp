#include "helpers/docker/views.hpp"

namespace berm::docker {
namespace {

using boost::json::array;
using boost::json::object;

object part_of(const object& whole, std::string_view names) {
    object part;
    for (const auto name : split(names, ' ')) {
        if (const auto* value = whole.if_contains(name)) part[name] = *value;
    }
    return part;
}

// The image's labels, and the task's in place of those that the engine has for them.
object own_labels(const object& labels, const Container& container) {
    auto own = container.labels;
    for (const auto& label : labels) {
        const std::string_view name = label.key();
        if (name != owner_label && !name.starts_with(label_prefix)) own.emplace(name, label.value());
    }
    return own;
}

array own_mounts(const Json& described, const Container& container, const std::string& owner) {
    array mounts;
    for (const auto& mount : container.mounts) {
        mounts.emplace_back(object{{"Type", "bind"},
                                   {"Source", to_json(mount.source.str())},
                                   {"Destination", mount.target.str()},
                                   {"RW", !mount.is_read_only}});
    }
    for (const auto& mount : array_at(described, "/Mounts")) {
        auto own = part_of(object_at(mount, ""), "Type Name Destination RW");
        const auto name = text_at(mount, "/Name");
        if (name.starts_with(owner)) own["Name"] = name.substr(engines_name(owner, "").size());
        if (text_at(mount, "/Destination") != relay_folder && !name.starts_with(owner + '.'))
            mounts.emplace_back(std::move(own));
    }
    return mounts;
}

std::string network_mode_of(const Container& container) {
    return container.attachment.mode.empty() ? "default" : container.attachment.mode;
}

object bindings_of(const Container& container, Port PortMapping::* which) {
    object bindings;
    for (const auto& mapping : container.ports) {
        auto& list = bindings[fmt::format("{}/tcp", static_cast<unsigned>(mapping.inner))];
        const auto port = static_cast<unsigned>(mapping.*which);
        if (port == 0 && which == &PortMapping::open) continue;
        if (list.is_null()) list.emplace_array();
        list.get_array().emplace_back(
            object{{"HostIp", "127.0.0.1"}, {"HostPort", port == 0 ? "" : std::to_string(port)}});
    }
    return bindings;
}

}  // namespace

Json view_of_engine(const Json& info) {
    auto view = part_of(object_at(info, ""),
                        "ServerVersion OSType OperatingSystem Architecture KernelVersion NCPU MemTotal Driver");
    view["Name"] = "berm";
    view["IndexServerAddress"] = "https://index.docker.io/v1/";
    view["Labels"] = array();
    view["Runtimes"] = object();
    return view;
}

Json view_of_image(const Json& image) {
    return part_of(object_at(image, ""),
                   "Id ParentId RepoTags RepoDigests Created Architecture Variant Os Size VirtualSize SharedSize "
                   "Containers Labels Config RootFS");
}

Json view_of_container(const Json& inspected, const Container& container, const std::string& owner,
                       const object& networks) {
    auto view = part_of(object_at(inspected, ""), "Id Created Path Args Platform");
    auto state = object_at(inspected, "/State");
    if (container.is_restarting) {
        state["Status"] = "restarting";
        state["Restarting"] = state["Running"] = true;
    }
    view["State"] = std::move(state);
    view["Image"] = container.image_id;
    view["RestartCount"] = container.restarts;
    auto settings = part_of(object_at(inspected, "/Config"),
                            "Hostname Domainname User AttachStdin AttachStdout AttachStderr Tty OpenStdin "
                            "StdinOnce Env Cmd Healthcheck WorkingDir Entrypoint StopSignal StopTimeout");
    settings["Image"] = to_json(container.image);
    settings["Labels"] = own_labels(object_at(inspected, "/Config/Labels"), container);
    settings["ExposedPorts"] = container.exposed;
    auto host = part_of(object_at(inspected, "/HostConfig"),
                        "Memory NanoCpus PidsLimit ShmSize CapDrop SecurityOpt Privileged ReadonlyRootfs");
    host["NetworkMode"] = to_json(network_mode_of(container));
    host["RestartPolicy"] = {{"Name", container.restart.name}, {"MaximumRetryCount", container.restart.most_tries}};
    // Podman's own LogConfig names a file of the host.
    host["LogConfig"] = object{{"Type", "json-file"}};
    host["AutoRemove"] = container.removes_itself;
    host["PortBindings"] = bindings_of(container, &PortMapping::asked);
    view["Name"] = "/" + container.name;
    view["Config"] = std::move(settings);
    view["HostConfig"] = std::move(host);
    view["Mounts"] = own_mounts(inspected, container, owner);
    view["NetworkSettings"] = object{{"Ports", bindings_of(container, &PortMapping::open)},
                                     {"Networks", networks},
                                     {"IPAddress", text_at(networks, "/bridge/IPAddress")}};
    return view;
}

Json view_in_list(const Json& listed, const Container& container, const std::string& owner, const object& networks) {
    auto view = part_of(object_at(listed, ""), "Id Command Created State Status");
    if (container.is_restarting) view["State"] = "restarting";
    view["ImageID"] = container.image_id;
    view["HostConfig"] = object{{"NetworkMode", to_json(network_mode_of(container))}};
    view["Names"] = to_json(Strings{"/" + container.name});
    view["Image"] = to_json(container.image);
    view["Labels"] = own_labels(object_at(listed, "/Labels"), container);
    view["Mounts"] = own_mounts(listed, container, owner);
    view["NetworkSettings"] = object{{"Networks", networks}};
    auto& ports = view["Ports"].emplace_array();
    for (const auto& mapping : container.ports) {
        if (mapping.open == Port{}) continue;
        ports.emplace_back(object{{"IP", "127.0.0.1"},
                                  {"PrivatePort", static_cast<unsigned>(mapping.inner)},
                                  {"PublicPort", static_cast<unsigned>(mapping.open)},
                                  {"Type", "tcp"}});
    }
    return view;
}

}  // namespace berm::docker
