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

object own_labels(const object& labels) {
    object own;
    for (const auto& label : labels) {
        const std::string_view name = label.key();
        if (name != owner_label)
            own[name.starts_with(label_prefix) ? name.substr(label_prefix.size()) : name] = label.value();
    }
    return own;
}

array own_mounts(const Json& container, const std::string& owner) {
    array mounts;
    for (const auto& mount : array_at(container, "/Mounts")) {
        auto own = part_of(object_at(mount, ""), "Type Name Destination RW");
        if (const auto name = text_at(mount, "/Name"); name.starts_with(owner))
            own["Name"] = name.substr(engines_name(owner, "").size());
        if (text_at(mount, "/Destination") != relay_folder) mounts.emplace_back(std::move(own));
    }
    return mounts;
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

Json view_of_container(const Json& inspected, const Container& container, const std::string& owner) {
    auto view = part_of(object_at(inspected, ""), "Id Created Path Args State Image RestartCount Platform");
    auto settings = part_of(object_at(inspected, "/Config"),
                            "Hostname Domainname User AttachStdin AttachStdout AttachStderr ExposedPorts Tty OpenStdin "
                            "StdinOnce Env Cmd Healthcheck WorkingDir Entrypoint StopSignal StopTimeout");
    settings["Image"] = to_json(container.image);
    settings["Labels"] = own_labels(object_at(inspected, "/Config/Labels"));
    auto host = part_of(
        object_at(inspected, "/HostConfig"),
        "NetworkMode Memory NanoCpus PidsLimit ShmSize CapDrop SecurityOpt Privileged ReadonlyRootfs RestartPolicy");
    // Podman's own LogConfig names a file of the host.
    host["LogConfig"] = object{{"Type", "json-file"}};
    host["AutoRemove"] = container.removes_itself;
    host["PortBindings"] = bindings_of(container, &PortMapping::asked);
    view["Name"] = "/" + container.name;
    view["Config"] = std::move(settings);
    view["HostConfig"] = std::move(host);
    view["Mounts"] = own_mounts(inspected, owner);
    view["NetworkSettings"] = object{{"Ports", bindings_of(container, &PortMapping::open)}, {"Networks", object()}};
    return view;
}

Json view_in_list(const Json& listed, const Container& container, const std::string& owner) {
    auto view = part_of(object_at(listed, ""), "Id ImageID Command Created State Status");
    view["Names"] = to_json(Strings{"/" + container.name});
    view["Image"] = to_json(container.image);
    view["Labels"] = own_labels(object_at(listed, "/Labels"));
    view["Mounts"] = own_mounts(listed, owner);
    view["NetworkSettings"] = object{{"Networks", object()}};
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

Json view_of_networks() {
    return array(1, object{{"Name", "bridge"}, {"Id", "bridge"}, {"Driver", "null"}, {"Scope", "local"}});
}

Json view_of_volume(const std::string& name) {
    return object{{"Name", name}, {"Driver", "local"}, {"Mountpoint", ""}, {"Scope", "local"}, {"Labels", object()}};
}

}  // namespace berm::docker
