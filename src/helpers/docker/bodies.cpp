#include "helpers/docker/bodies.hpp"

#include "base/encoding.hpp"
#include "helpers/docker/fields.hpp"
#include "helpers/docker/routes.hpp"

namespace berm::docker {
namespace {

using boost::json::array;
using boost::json::object;

constexpr std::size_t most_ports = 64;
constexpr std::size_t most_mounts = 64;

// Podman joins mounts into lines of options. A link can still lead to /proc, which is the runtime's to withstand.
Result<std::string> place_in_container(const std::string& text) {
    const auto path = Path(text).normal();
    const auto holds_it = [&](const Path& folder) { return folder.contains(path); };
    if (path.is_absolute() && path != "/" && inert(text) == text && text.find_first_of(",:=\"") == std::string::npos &&
        std::ranges::none_of(std::array<Path, 4>{"/proc", "/sys", "/dev", relay_folder}, holds_it))
        return path.str();
    return reject(status::forbidden, "a task's containers cannot use the path '{}'", text.substr(0, 200));
}

// What a container and an exec both have.
Result<> copy_process(Fields& fields, object& into) {
    TRY(fields.copy("User AttachStdin AttachStdout AttachStderr Tty Cmd", into));
    if (const auto folder = fields.take_text("WorkingDir"); !folder.empty())
        into["WorkingDir"] = folder == "/" ? to_json(folder) : to_json(TRY(place_in_container(folder)));
    auto variables = fields.take_texts("Env");
    // Podman would take a bare name's value from its own environment.
    std::erase_if(variables, [](const std::string& entry) { return !contains(entry, '='); });
    into["Env"] = to_json(variables);
    return {};
}

Result<Port> tcp_port_of(std::string_view text) {
    const auto [number, protocol] = cut(text, '/');
    auto port = parse_port(number);
    if (port && (protocol.empty() || protocol == "tcp")) return port;
    return reject(status::forbidden, "only TCP ports can be published, and not {}", text.substr(0, 40));
}

class ContainerScreen {
public:
    explicit ContainerScreen(const Surroundings& around) : around_(around), settings_(around.settings) {}

    Result<ContainerWish> screen(const Json& body) {
        Fields fields(body);
        auto& made = wish_.body;
        TRY(copy_process(fields, made));
        TRY(fields.copy("Hostname Domainname OpenStdin StdinOnce Entrypoint StopSignal StopTimeout", made));
        fields.ignore("name platform NetworkDisabled ArgsEscaped MacAddress");
        TRY(take_health_check(fields.take("Healthcheck")));
        take_labels(fields.take_labels());
        const auto volumes = fields.take("Volumes");
        for (const auto& volume : object_at(volumes, "")) TRY(add_volume("", volume.key(), false));
        const auto exposed = fields.take("ExposedPorts");
        const auto image = fields.take_text("Image");
        Fields host(fields.take("HostConfig"));
        const bool publishes_all = host.take("PublishAllPorts") == Json(true);
        TRY(take_network(host, object_at(fields.take("NetworkingConfig"), "/EndpointsConfig")));
        TRY(take_host_settings(host));
        TRY(fields.refuse_rest());

        TRY(check_image(image));
        const auto facts = TRY(around_.inspect_image(image));
        made["Image"] = text_at(facts, "/Id");
        for (const auto* ports : {&object_at(exposed, ""), &object_at(facts, "/Config/ExposedPorts")}) {
            for (const auto& port : *ports) wish_.exposed[port.key()] = object();
        }
        if (publishes_all) publish_all(wish_.exposed);
        if (wish_.ports.size() > most_ports)
            return reject(status::forbidden, "a container can publish {} ports at most", most_ports);
        if (const auto folder = text_at(facts, "/Config/WorkingDir"); !folder.empty() && folder != "/")
            TRY(place_in_container(folder));
        if (around_.is_podman) TRY(restrain_podman(facts));
        made["Volumes"] = unnamed_volumes_;
        host_["Binds"] = binds_;
        host_["Tmpfs"] = in_memory_;
        made["HostConfig"] = host_;
        return std::move(wish_);
    }

private:
    Result<> take_health_check(const Json& asked) {
        if (is_blank(asked)) return {};
        Fields fields(asked);
        TRY(fields.copy("Test Interval Timeout Retries StartPeriod StartInterval",
                        wish_.body["Healthcheck"].emplace_object()));
        return fields.refuse_rest();
    }

    void take_labels(object asked) {
        wish_.labels = std::move(asked);
        auto& labels = wish_.body["Labels"].emplace_object();
        for (const auto& label : wish_.labels) labels[std::string(label_prefix).append(label.key())] = label.value();
        labels[owner_label] = settings_.owner;
    }

    Result<> restrain_podman(const Json& image) {
        for (const auto& entry : array_at(image, "/Config/Env")) {
            if (!contains(text_at(entry, ""), '='))
                return reject(status::forbidden, "that image asks for variables of the host's");
        }
        // For systemd and init, Podman mounts the control groups writable.
        for (const auto& settings : {wish_.body, object_at(image, "/Config")}) {
            for (const char* field : {"Cmd", "Entrypoint"}) {
                const auto words = settings.contains(field) ? json_line(settings.at(field)) : "";
                if (mentions(words, "sbin/init\"") || mentions(words, "systemd\"") || mentions(words, "systemd/"))
                    return reject(status::forbidden, "a task's containers cannot run systemd");
            }
        }
        host_["PidMode"] = "private";
        host_["UTSMode"] = "private";
        auto& variables = wish_.body["Env"].as_array();
        for (const auto& entry : blank_proxies()) variables.insert(variables.begin(), to_json(entry));
        // A layer that Podman has committed keeps the name of the build's container.
        if (const auto& name = wish_.attachment.hostname; !name.empty())
            variables.insert(variables.begin(), to_json("HOSTNAME=" + name));
        return {};
    }

    Result<> take_host_settings(Fields& fields) {
        TRY(fields.copy("ReadonlyRootfs Init GroupAdd ConsoleSize", host_));
        wish_.removes_itself = fields.take("AutoRemove") == Json(true);
        // These are berm's to set, or only tune the container.
        fields.ignore("Dns DnsOptions DnsSearch LogConfig MemorySwap MemorySwappiness ContainerIDFile");
        fields.ignore("Ulimits MemoryReservation CpuShares");
        TRY(take_restart_policy(fields.take("RestartPolicy")));
        fields.ignore_if("IpcMode", "private");
        fields.ignore_if("CgroupnsMode", "private");
        TRY(take_ports(fields.take("PortBindings")));
        TRY(take_mounts(fields));
        TRY(take_privileges(fields));
        take_limits(fields);
        return fields.refuse_rest();
    }

    Result<> take_restart_policy(const Json& asked) {
        if (const auto name = text_at(asked, "/Name"); !name.empty())
            wish_.restart = {name, number_at(asked, "/MaximumRetryCount")};
        if (contains(split("no always unless-stopped on-failure", ' '), wish_.restart.name)) return {};
        return reject(status::bad_request, "'{}' is not a restart policy", wish_.restart.name.substr(0, 100));
    }

    Result<> take_endpoints(const object& asked, const Strings& links) {
        auto& attachment = wish_.attachment;
        auto& endpoints = attachment.endpoints;
        if (attachment.mode == "none") return {};
        for (const auto& entry : asked) endpoints.push_back(TRY(screen_endpoint(entry.key(), entry.value())));
        auto named = TRY(screen_endpoint(attachment.mode, {}));
        auto first = std::ranges::find(endpoints, named.network, &EndpointWish::network);
        if (first == endpoints.end() && (endpoints.empty() || named.network != default_network))
            first = endpoints.insert(endpoints.begin(), std::move(named));
        if (first != endpoints.end()) std::iter_swap(first, endpoints.begin());
        append(endpoints.front().links, links);
        return {};
    }

    Result<> take_network(Fields& fields, const object& endpoints) {
        auto& attachment = wish_.attachment;
        attachment.mode = fields.take_text("NetworkMode");
        const auto more_names = fields.take_texts("ExtraHosts");
        if (const auto [kind, other] = cut(attachment.mode, ':'); kind == "container") {
            attachment.joined = TRY(around_.own_container(std::string(other)));
            host_["NetworkMode"] = "container:" + attachment.joined;
            return {};
        }
        if (attachment.mode == "host")
            return reject(status::forbidden,
                          "a task's containers cannot join the network 'host'. Publish a port, with -p");
        TRY(take_endpoints(endpoints, fields.take_texts("Links")));
        host_["NetworkMode"] = "none";
        // Servers look their own name up.
        attachment.hostname = text_at(wish_.body["Hostname"], "");
        if (attachment.hostname.empty()) attachment.hostname = random_hex(6);
        TRY(check_name(attachment.hostname));
        wish_.body["Hostname"] = attachment.hostname;
        Strings names{attachment.hostname + ":127.0.0.1"};
        for (const auto& entry : more_names) {
            const auto [name, address] = cut(entry, ':');
            TRY(check_name(name));
            if (parse_ipv4(address)) attachment.hosts_lines += fmt::format("{} {}\n", address, name);
            if (address == "127.0.0.1") names.push_back(entry);
        }
        host_["ExtraHosts"] = to_json(names);
        // Or the container would get a copy of the host's DNS settings.
        if (!around_.is_podman) host_["Dns"] = to_json(Strings{"127.0.0.1"});
        if (!around_.is_podman) host_["DnsSearch"] = to_json(Strings{"."});
        return {};
    }

    Result<> take_ports(const Json& asked) {
        for (const auto& entry : object_at(asked, "")) {
            const auto inner = TRY(tcp_port_of(entry.key()));
            const auto& bindings = array_at(entry.value(), "");
            for (const auto& binding : bindings.empty() ? array(1) : bindings) {
                const auto text = text_at(binding, "/HostPort");
                const auto outer = text.empty() || text == "0" ? Port{} : TRY(tcp_port_of(text));
                // A binding for IPv4 and one for IPv6 are the same here.
                const auto is_same = [&](const PortMapping& known) {
                    return known.inner == inner && known.asked == outer;
                };
                if (wish_.ports.size() <= most_ports && std::ranges::none_of(wish_.ports, is_same))
                    wish_.ports.push_back({inner, outer});
            }
        }
        return {};
    }

    void publish_all(const object& exposed) {
        for (const auto& entry : exposed) {
            const auto port = tcp_port_of(entry.key());
            if (port && wish_.ports.size() <= most_ports &&
                std::ranges::find(wish_.ports, *port, &PortMapping::inner) == wish_.ports.end())
                wish_.ports.push_back({*port});
        }
    }

    Result<> add_bind_mount(std::string_view source, std::string_view target, bool is_read_only) {
        const auto path = Path(source).normal();
        const auto holds_it = [&](const Path& folder) { return folder.contains(path); };
        if (!path.is_absolute() || path == "/" ||
            std::ranges::any_of(std::array<Path, 6>{"/proc", "/sys", "/dev", "/run", "/var/run", "/var/lib"},
                                holds_it)) {
            return reject(status::forbidden,
                          "a task's containers cannot mount a path of the host ({}). Mount files of the project, or a "
                          "volume",
                          source.substr(0, 200));
        }
        wish_.mounts.push_back({path, TRY(place_in_container(std::string(target))), is_read_only});
        return {};
    }

    Result<> add_volume(std::string_view name, std::string_view target, bool is_read_only) {
        if (binds_.size() + unnamed_volumes_.size() + wish_.mounts.size() >= most_mounts)
            return reject(status::forbidden, "a container can have {} volumes at most", most_mounts);
        if (name.starts_with('/') || name.starts_with('.')) return add_bind_mount(name, target, is_read_only);
        const auto place = TRY(place_in_container(std::string(target)));
        if (name.empty()) {
            unnamed_volumes_[place] = object();
            return {};
        }
        TRY(check_name(name));
        wish_.volumes.emplace_back(name);
        binds_.push_back(
            to_json(fmt::format("{}:{}:{}", engines_name(settings_.owner, name), place, is_read_only ? "ro" : "rw")));
        return {};
    }

    Result<> add_memory_folder(std::string_view target, const std::string& options) {
        for (const auto option : split(options, ',')) {
            const auto [name, value] = cut(option, '=');
            if (!contains(split("rw ro exec noexec nosuid nodev size mode uid gid", ' '), name) ||
                value.find_first_not_of("0123456789kmgKMG") != std::string_view::npos)
                return reject(status::forbidden, "a task's containers cannot have the tmpfs option {}",
                              option.substr(0, 100));
        }
        in_memory_[TRY(place_in_container(std::string(target)))] = options;
        return {};
    }

    Result<> take_mount(const Json& asked) {
        Fields fields(asked);
        const auto type = fields.take_text("Type");
        const auto source = fields.take_text("Source");
        const auto target = fields.take_text("Target");
        const bool is_read_only = fields.take("ReadOnly") == Json(true);
        fields.ignore("TmpfsOptions Consistency");
        // A copy has no propagation to choose.
        if (type == "bind") fields.ignore("BindOptions");
        TRY(fields.refuse_rest());
        if (type == "bind") return add_volume(source.starts_with('/') ? source : "./" + source, target, is_read_only);
        if (type != "volume" && type != "tmpfs")
            return reject(status::forbidden, "a task's containers cannot have a mount of the type '{}'",
                          type.substr(0, 40));
        return type == "volume" ? add_volume(source, target, is_read_only)
                                : add_memory_folder(target, is_read_only ? "ro" : "");
    }

    Result<> take_mounts(Fields& fields) {
        for (const auto& bind : fields.take_texts("Binds")) {
            const auto [name, rest] = cut(bind, ':');
            const auto [target, mode] = cut(rest, ':');
            TRY(add_volume(name, target, contains(split(mode, ','), "ro")));
        }
        const auto mounts = fields.take("Mounts");
        for (const auto& mount : array_at(mounts, "")) TRY(take_mount(mount));
        const auto folders = fields.take("Tmpfs");
        for (const auto& folder : object_at(folders, ""))
            TRY(add_memory_folder(folder.key(), text_at(folder.value(), "")));
        return {};
    }

    // A container keeps the rest of the engine's usual capabilities, which a database needs to change its user.
    Result<> take_privileges(Fields& fields) {
        for (const auto& text : fields.take_texts("SecurityOpt")) {
            if (!contains(split("no-new-privileges no-new-privileges:true no-new-privileges=true", ' '), text))
                return reject(status::forbidden, "a task's containers cannot have the security option {}",
                              text.substr(0, 100));
        }
        Strings dropped{"NET_RAW", "MKNOD"};
        append(dropped, fields.take_texts("CapDrop"));
        host_["CapDrop"] = to_json(dropped);
        host_["SecurityOpt"] = to_json(Strings{"no-new-privileges"});
        host_["IpcMode"] = "private";
        host_["CgroupnsMode"] = "private";
        // Another driver may send what a container prints to a server.
        host_["LogConfig"] = object{{"Type", "json-file"}, {"Config", object{{"max-size", "16m"}}}};
        if (!settings_.runtime.empty()) host_["Runtime"] = settings_.runtime;
        return {};
    }

    void take_limits(Fields& fields) {
        const auto lower = [&](const char* name, std::uint64_t most) {
            const auto asked = static_cast<std::uint64_t>(std::max<std::int64_t>(number_at(fields.take(name), ""), 0));
            const auto limit = asked == 0 || most == 0 ? std::max(asked, most) : std::min(asked, most);
            if (limit != 0) host_[name] = limit;
            return limit;
        };
        const auto memory = lower("Memory", settings_.memory);
        host_["MemorySwap"] = memory;
        host_["OomScoreAdj"] = 500;
        lower("PidsLimit", settings_.pids);
        lower("NanoCpus", std::uint64_t{settings_.millicores} * 1'000'000);
        lower("ShmSize", memory / 2);
    }

    const Surroundings& around_;
    const protocol::SetUpDocker& settings_;
    ContainerWish wish_;
    object host_;
    array binds_;
    object unnamed_volumes_;
    object in_memory_;
};

}  // namespace

void ContainerWish::live_in(const std::string& holder, bool is_podman) {
    auto& host = body["HostConfig"].as_object();
    host["NetworkMode"] = "container:" + holder;
    for (const char* holders_own : {"ExtraHosts", "Dns", "DnsSearch"}) host.erase(holders_own);
    if (!is_podman) body.erase("Hostname");
}

void ContainerWish::make_room_for_relay() {
    body["Volumes"].as_object()[relay_folder] = object();
}

void ContainerWish::mount_copies() {
    for (const auto& mount : mounts) {
        if (mount.volume.empty()) continue;
        // Without nocopy, the image's files would fill an empty folder, and then reach the task's.
        body["HostConfig"].at("Binds").as_array().push_back(
            to_json(fmt::format("{}:{}:{},nocopy", mount.volume, mount.target, mount.is_read_only ? "ro" : "rw")));
        body["Volumes"].as_object().erase(mount.target.str());
    }
}

Result<ContainerWish> screen_container(const Json& body, const Surroundings& around) {
    return ContainerScreen(around).screen(body);
}

Result<Json> screen_exec(const Json& body) {
    Fields fields(body);
    object made;
    TRY(copy_process(fields, made));
    TRY(fields.copy("DetachKeys ConsoleSize", made));
    fields.ignore("Detach Container");
    TRY(fields.refuse_rest());
    return Json(made);
}

Result<Json> screen_exec_start(const Json& body) {
    object made;
    // Clients put their own settings here, and no field could widen the exec.
    TRY(Fields(body).copy("Detach Tty ConsoleSize", made));
    return Json(made);
}

Result<VolumeWish> screen_volume(const Json& body) {
    Fields fields(body);
    VolumeWish wish{fields.take_text("Name"), fields.take_labels()};
    if (wish.name.empty()) wish.name = random_hex(16);
    TRY(check_name(wish.name));
    fields.ignore_if("Driver", "local");
    TRY(fields.refuse_rest());
    return wish;
}

Strings blank_proxies() {
    Strings entries;
    for (const auto name :
         split("http_proxy https_proxy ftp_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY NO_PROXY", ' '))
        entries.push_back(fmt::format("{}=", name));
    return entries;
}

std::string engines_name(const std::string& owner, std::string_view name) {
    return fmt::format("{}-{}", owner, name);
}

}  // namespace berm::docker
