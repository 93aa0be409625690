#include "helpers/inspect/compose_service.hpp"

#include "base/address.hpp"
#include "base/image_name.hpp"
#include "helpers/inspect/manifest.hpp"

namespace berm::compose {
namespace {

constexpr std::string_view taken_keys =
    "image build entrypoint command environment user working_dir ports volumes tmpfs configs secrets healthcheck "
    "depends_on restart network_mode networks hostname container_name links deploy security_opt stop_signal";
// These keys are for an engine, or set a limit, and the task's limits hold in their place.
constexpr std::string_view keys_without_effect =
    "annotations attach cap_drop cpu_count cpu_shares cpus develop domainname expose init labels logging mem_limit "
    "mem_reservation memswap_limit pids_limit platform profiles pull_policy read_only shm_size stdin_open "
    "stop_grace_period tty ulimits";
constexpr std::string_view keys_that_open_host =
    "cap_add cgroup cgroup_parent credential_spec device_cgroup_rules devices dns dns_opt dns_search external_links "
    "extra_hosts gpus group_add ipc models pid privileged provider runtime sysctls use_api_socket userns_mode uts";
constexpr std::string_view build_keys_that_open_host = "entitlements extra_hosts network privileged secrets ssh";
constexpr std::string_view known_build_keys =
    "args cache_from cache_to context dockerfile dockerfile_inline labels no_cache platforms pull tags target";

constexpr std::size_t most_mounts = 64;
constexpr std::size_t most_ports = 256;

bool is_among(std::string_view keys, std::string_view key) {
    return contains(split(keys, ' '), key);
}

const Json& member(const Json& value, std::string_view key) {
    static const Json nothing;
    const auto* found = value.is_object() ? value.get_object().if_contains(key) : nullptr;
    return found != nullptr ? *found : nothing;
}

bool is_on(const Json& value, std::string_view key) {
    return member(value, key) == Json(true);
}

class ServiceReader {
public:
    ServiceReader(const Json& whole, const std::string& name, const protocol::ParseComposition& request,
                  Composition& found)
        : whole_(whole),
          given_(member(member(whole, "services"), name)),
          request_(request),
          found_(found),
          service_{.name = name} {}

    Result<ServiceSpec> read() {
        name_what_is_left_out();
        TRY(take_image());
        service_.entry_point = words("entrypoint");
        service_.command = words("command");
        service_.environment = assignments(member(given_, "environment"));
        service_.user = text(given_, "user");
        service_.directory = text(given_, "working_dir");
        const auto restart = text(given_, "restart");
        service_.restarts = !restart.empty() && restart != "no";
        service_.stop_signal = text(given_, "stop_signal");
        take_network();
        take_ports();
        take_health_check();
        take_dependencies();
        take_volumes();
        take_files("configs", "/");
        take_files("secrets", "/run/secrets");
        if (service_.mounts.size() > most_mounts) return fail("it has more than {} mounts", most_mounts);
        if (service_.ports.size() > most_ports) return fail("it publishes more than {} ports", most_ports);
        return std::move(service_);
    }

private:
    [[nodiscard]] bool is_task() const { return service_.name == request_.task_service; }

    void note(Strings& list, std::string_view what) const {
        constexpr std::size_t most_named = 40;
        const auto line = fmt::format("{}: {}", service_.name, what.substr(0, 160));
        if (list.size() < most_named && !contains(list, line)) list.push_back(line);
    }
    void refuse(std::string_view what) const { note(found_.refused, what); }
    void leave_out(std::string_view what) const { note(found_.unsupported, what); }

    // Compose doubles each dollar sign that it prints, and knows the project by the path of berm's copy.
    [[nodiscard]] std::string text(const Json& value) const {
        const auto printed = text_at(value, "");
        std::string plain;
        for (std::size_t at = 0; at < printed.size() && printed[at] != '\0'; ++at) {
            plain += printed[at];
            if (printed.compare(at, 2, "$$") == 0) ++at;
            if (const auto& copy = request_.copy.str(); !copy.empty() && plain.ends_with(copy))
                plain.resize(plain.size() - copy.size());
        }
        return plain;
    }
    [[nodiscard]] std::string text(const Json& object, std::string_view key) const { return text(member(object, key)); }

    [[nodiscard]] Strings texts(const Json& list) const {
        Strings all;
        for (const auto& item : array_at(list, "")) all.push_back(text(item));
        return all;
    }

    [[nodiscard]] std::optional<Strings> words(std::string_view key) const {
        return member(given_, key).is_array() ? std::optional(texts(member(given_, key))) : std::nullopt;
    }

    // A name with no value asks for the host's variable, which Compose was not given.
    [[nodiscard]] Strings assignments(const Json& variables) const {
        Strings entries;
        for (const auto& [name, value] : object_at(variables, "")) {
            if (value.is_string() && !contains(name, '\0'))
                entries.push_back(fmt::format("{}={}", std::string_view(name), text(value)));
        }
        return entries;
    }

    [[nodiscard]] std::optional<Path> in_project(const Path& path) const {
        const auto normal = path.normal();
        return request_.project.contains(normal) ? std::optional(normal.relative_to(request_.project)) : std::nullopt;
    }

    void name_what_is_left_out() const {
        for (const auto& [key, value] : object_at(given_, "")) {
            if (value.is_null() || is_among(taken_keys, key) || is_among(keys_without_effect, key) ||
                key.starts_with("x-"))
                continue;
            // The task has that name already.
            if (key == "extra_hosts" && is_task() && mentions(json_line(value), "host.docker.internal")) continue;
            const bool names_engines_container = key == "volumes_from" && mentions(json_line(value), "container:");
            is_among(keys_that_open_host, key) || names_engines_container ? refuse(key) : leave_out(key);
        }
        for (const auto& option : texts(member(given_, "security_opt"))) {
            if (!option.starts_with("no-new-privileges")) refuse("security_opt " + option);
        }
        if (!array_at(given_, "/deploy/resources/reservations/devices").empty()) refuse("the devices in deploy");
        if (number_at(given_, "/deploy/replicas") > 1) leave_out("more than one replica");
    }

    Result<> take_image() {
        if (const auto& build = member(given_, "build"); build.is_object()) return take_build(build);
        service_.image = text(given_, "image");
        if (service_.image.empty()) return fail("it has neither `image` nor `build`");
        TRY(ImageName::parse(service_.image));
        return {};
    }

    Result<> take_build(const Json& build) {
        const Path context = text(build, "context");
        if (!context.is_absolute() || !in_project(context))
            return fail("its build's context, {}, is no folder of the project", context);
        ImageBuild wanted{.text = text(build, "dockerfile_inline"),
                          .context = context.normal(),
                          .arguments = assignments(member(build, "args")),
                          .target = text(build, "target")};
        const Path named = text(build, "dockerfile").empty() ? "Dockerfile" : text(build, "dockerfile");
        const auto dockerfile = in_project(named.is_absolute() ? named : context / named);
        if (!dockerfile) return fail("its Dockerfile, {}, lies outside the project", named);
        wanted.dockerfile = *dockerfile;
        for (const auto& entry : build.get_object()) {
            const auto key = fmt::format("build.{}", std::string_view(entry.key()));
            if (!is_among(known_build_keys, entry.key()))
                is_among(build_keys_that_open_host, entry.key()) ? refuse(key) : leave_out(key);
        }
        service_.build = std::move(wanted);
        return {};
    }

    void take_network() {
        for (const char* key : {"hostname", "container_name"}) add_alias(service_, text(given_, key));
        for (const auto& [network, joined] : object_at(given_, "/networks")) {
            for (const auto& alias : texts(member(joined, "aliases"))) add_alias(service_, alias);
            const auto& declared = member(member(whole_, "networks"), network);
            if (is_on(declared, "external") || is_among("host macvlan ipvlan", text(declared, "driver")))
                refuse(fmt::format("the engine's network {}", std::string_view(network)));
            if (!text(joined, "ipv4_address").empty()) leave_out("ipv4_address");
        }
        const auto mode = text(given_, "network_mode");
        if (mode.starts_with("service:")) {
            service_.shares_network_of = cut(mode, ':').second;
        } else if (!mode.empty() && !is_among("bridge default none", mode)) {
            refuse("network_mode " + mode);
        }
        // Such a service expects to be found at localhost.
        if (mode == "host" && !is_task())
            service_.shares_network_of = request_.task_service.empty() ? nameless_task : request_.task_service;
    }

    void take_ports() {
        for (const auto& port : array_at(given_, "/ports")) {
            const auto number = std::to_string(number_at(port, "/target"));
            const auto inner = parse_port(number);
            const auto published = text(port, "published");
            if (!inner || text(port, "protocol") == "udp") {
                leave_out(fmt::format("the port {}/{}", number, text(port, "protocol")));
            } else {
                // Where an engine would pick a port, the task finds the service's own.
                service_.ports.push_back({parse_port(cut(published, '-').first).value_or(*inner), *inner});
            }
        }
    }

    void take_health_check() {
        const auto& check = member(given_, "healthcheck");
        const auto duration = [&](const char* key) {
            const auto parsed = parse_duration(text(check, key));
            return parsed ? std::optional(*parsed) : std::nullopt;
        };
        service_.health = {is_on(check, "disable") ? Strings{} : inspect::health_command(texts(member(check, "test"))),
                           duration("interval"), duration("timeout"), duration("start_period")};
        if (const auto retries = number_at(check, "/retries"); retries > 0)
            service_.health.retries = static_cast<std::uint32_t>(retries);
    }

    void take_dependencies() {
        using Until = Dependency::Until;
        for (const auto& [name, dependency] : object_at(given_, "/depends_on")) {
            const auto condition = text(dependency, "condition");
            auto until = condition == "service_healthy" ? Until::healthy : Until::started;
            if (condition == "service_completed_successfully") until = Until::completed;
            service_.dependencies.push_back({name, until});
        }
    }

    void mount(ServiceMount::Kind kind, std::string source, const Path& target, bool is_read_only = false) {
        const auto place = (Path("/") / (target.is_absolute() ? target.relative_to("/") : target)).normal();
        if (place == "/") return leave_out("a mount at /");
        if (!is_task()) return service_.mounts.push_back({kind, std::move(source), place, is_read_only});
        // The task has the project at its own path, and can write wherever a volume would be.
        if (kind == ServiceMount::Kind::content || (kind == ServiceMount::Kind::project && !source.empty()))
            leave_out("the mount at " + place.str());
    }

    void bind(const Path& source, const Path& target, bool is_read_only) {
        if (const auto inside = in_project(source))
            return mount(ServiceMount::Kind::project, inside->str(), target, is_read_only);
        // Devcontainers often mount the folder above the project, to get the project.
        if (is_task() && source.normal() == request_.project.parent()) return;
        refuse(source.name() == "docker.sock" ? "the Docker socket" : "the host's " + source.str());
    }

    void take_volumes() {
        using Kind = ServiceMount::Kind;
        for (const auto& folder : texts(member(given_, "tmpfs"))) mount(Kind::memory, "", cut(folder, ':').first);
        for (const auto& volume : array_at(given_, "/volumes")) {
            const auto type = text(volume, "type");
            const auto source = text(volume, "source");
            const Path target = text(volume, "target");
            if (type == "bind") {
                bind(source, target, is_on(volume, "read_only"));
            } else if (type == "tmpfs") {
                mount(Kind::memory, "", target);
            } else if (type == "volume") {
                take_volume(source, target, is_on(volume, "read_only"));
            } else {
                leave_out(fmt::format("the {} at {}", type, target));
            }
        }
    }

    // A volume of the engine's, or one that stands for a folder of the host, becomes an empty one of the task's.
    void take_volume(const std::string& name, const Path& target, bool is_read_only) {
        const auto& declared = member(member(whole_, "volumes"), name);
        const auto device = text(member(declared, "driver_opts"), "device");
        if (is_on(declared, "external")) refuse("the engine's volume " + name);
        if (!device.empty() && device != "tmpfs")
            refuse(fmt::format("the host's {} behind the volume {}", device, name));
        if (!name.empty() && !check_plain_name(name)) return leave_out("the volume " + name);
        mount(ServiceMount::Kind::volume, name, target, is_read_only);
    }

    void take_files(std::string_view kind, const Path& usual_folder) {
        for (const auto& used : array_at(member(given_, kind), "")) {
            const auto name = text(used, "source");
            const auto& declared = member(member(whole_, kind), name);
            const Path named = text(used, "target").empty() ? name : text(used, "target");
            const auto target = named.is_absolute() ? named : usual_folder / named;
            if (const auto file = text(declared, "file"); !file.empty()) {
                bind(file, target, true);
            } else if (member(declared, "content").is_string()) {
                mount(ServiceMount::Kind::content, text(declared, "content"), target, true);
            } else {
                refuse(fmt::format("{}.{} from the host", kind, name));
            }
        }
    }

    const Json& whole_;
    const Json& given_;
    const protocol::ParseComposition& request_;
    Composition& found_;
    ServiceSpec service_;
};

}  // namespace

Result<ServiceSpec> read_service(const Json& whole, const std::string& name, const protocol::ParseComposition& request,
                                 Composition& found) {
    return ServiceReader(whole, name, request, found).read();
}

void add_alias(ServiceSpec& service, std::string_view text) {
    const auto host = normal_host(text);
    if (host && *host != "localhost" && !IpAddress::parse(*host) && !contains(service.aliases, *host))
        service.aliases.push_back(*host);
}

}  // namespace berm::compose
