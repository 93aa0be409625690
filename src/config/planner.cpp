#include "config/planner.hpp"

#include <sys/sysinfo.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "config/accounts.hpp"
#include "config/command_presets.hpp"
#include "config/decoys.hpp"
#include "config/environment.hpp"
#include "config/image_plan.hpp"
#include "config/network_options.hpp"
#include "config/path_presets.hpp"
#include "config/toolchains.hpp"
#include "rules/globs.hpp"
#include "rules/image_name.hpp"
#include "rules/isolation.hpp"

namespace berm {
namespace {

constexpr std::uint32_t default_pids = 4096;
constexpr Bytes least_memory = mebibytes(16);
constexpr Bytes least_disk = mebibytes(1);
constexpr Bytes least_free_space = mebibytes(16);

template <class Value>
Result<std::optional<Value>> parse_option(const Options& options, const char* name,
                                          Result<Value> (*parse)(std::string_view)) {
    std::optional<Value> last;
    for (const auto& text : options.all(name)) {
        auto value = parse(text);
        if (!value) return fail("--{}: {}", name, value.error().message);
        last = *value;
    }
    return last;
}

// Links are resolved up to the last name, which may itself be one.
Result<Path> place_of(const Path& path, std::string_view option) {
    if (!exists(path)) return fail("--{}: {} does not exist", option, path);
    return TRY(real_path(path.parent())) / path.name();
}

Result<> add_copies(Plan& plan, const PlanRequest& request) {
    for (const Path path : request.configuration.options.all("copy")) {
        if (plan.project.contains(TRY(place_of(path, "copy")))) continue;
        const auto source = TRY(real_path(path));
        if (plan.project.contains(source))
            return fail("--copy: {} leads into the project. Name {} itself", path, source);
        auto target = request.host.in_box(path);
        // A link that is shown already only lacks what it points to.
        const auto holds_link = [&](const Share& share) {
            return share.target != target && share.target.contains(target);
        };
        if (source != path && (Path("/usr").contains(target) || std::ranges::any_of(plan.shares, holds_link)))
            target = source;
        for (const auto& kept_out : {request.host.home, request.host.data, plan.project, request.git_directory,
                                     Path("/tmp"), Path("/var/tmp"), Path("/etc/passwd"), Path("/run")}) {
            if (source.contains(kept_out)) return fail("--copy: {} holds {}. Name a smaller folder", path, kept_out);
        }
        for (const Path kernel : {"/proc", "/sys", "/dev"}) {
            if (kernel.contains(source) && !Path("/dev/shm").contains(source.parent()))
                return fail("--copy: {} is the kernel's, not a file that can be copied", path);
        }
        const auto mode = status_of(source).value_or(FileStatus{}).st_mode;
        if (!S_ISDIR(mode) && !S_ISREG(mode))
            return fail("--copy: {} is a socket, pipe or device. Name a file or a folder", path);
        std::erase_if(plan.shares, [&](const Share& share) { return target.contains(share.target); });
        plan.shares.push_back({.source = source, .target = target, .personal = true, .required = true});
    }
    return {};
}

Result<Asking> plan_asking(const PlanRequest& request) {
    const auto& options = request.configuration.options;
    const auto usual = std::chrono::minutes(request.is_attended ? 5 : 0);
    return Asking{.timeout = TRY(parse_option(options, "ask-timeout", parse_patience)).value_or(usual),
                  .about_hosts = lower_case(options.last("unlisted-hosts").value_or("")) == "ask",
                  .notify = options.last("notify")};
}

Result<> check_globs(const Options& options) {
    for (const char* option : {"hide", "freeze", "tests", "hold-out", "test-report", "setup-input"}) {
        for (const auto& line : options.all(option)) {
            const auto good = key_of_option(option)->rank(line);
            if (!good) return fail("--{}: {}", option, good.error().message);
        }
    }
    return {};
}

// Now, and not after an hour's work.
Result<> check_gates(const Options& options) {
    TRY(parse_option(options, "max-rounds", parse_count));
    TRY(parse_option(options, "verify-timeout", parse_duration));
    TRY(parse_option(options, "repeat-budget", parse_patience));
    for (const char* option : {"setup", "verify", "service"}) {
        if (std::ranges::any_of(options.all(option), [](const std::string& command) { return trim(command).empty(); }))
            return fail("--{} is empty. Give a shell command", option);
    }
    return {};
}

void distrust(Plan& plan) {
    plant_decoys(plan);
    // This rule would refuse the look that gives a thief away.
    std::erase_if(plan.commands.rules,
                  [](const CommandRule& rule) { return rule.when == Condition::names_credentials; });
    // A host may be allowed later, and then needs the authority too.
    plan.gateway.opens_tls = true;
    plan.gateway.opens_all_tls = true;
}

std::vector<PlannedFile> system_files(const Plan& plan) {
    const auto& user = plan.user;
    std::vector<PlannedFile> files{
        {"/etc/passwd",
         fmt::format("root:x:0:0:root:{}:/bin/sh\n{}:x:{}:{}::{}:{}\nnobody:x:65534:65534::/:/bin/false\n",
                     plan.as_root ? plan.home : "/root", user.name, user.uid, user.gid, plan.home, user.shell)},
        {"/etc/group", fmt::format("{}:x:{}:\nroot:x:0:\nnogroup:x:65534:\n", user.name, user.gid)},
        {"/etc/hosts", "127.0.0.1 localhost berm host.docker.internal\n::1 localhost\n"},
        {"/etc/hostname", "berm\n"},
        {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"},
        {"/etc/resolv.conf", fmt::format("nameserver {}\nsearch .\n", resolver_address)},
        // There is no /etc/profile: the host's would reset PATH in the login shells that agents start.
        {"/etc/bash.bashrc", "PS1='berm:$BERM_TASK \\w \\$ '\n"},
    };
    for (auto& file : files) {
        if (file.path != "/etc/passwd" && file.path != "/etc/group") continue;
        if (plan.image) file.content += other_accounts(start_of_file_in(*plan.image, file.path), file.content);
        // Packages' scripts expect them.
        if (!plan.image && plan.as_root)
            file.content += other_accounts(system_accounts(contents_of(file.path)), file.content);
    }
    return files;
}

void use_image(Plan& plan, const Image& image) {
    plan.image = image;
    if (image.is_remote()) {
        // The guest falls back where the image lacks it.
        if (plan.command == Strings{plan.user.shell.str()}) plan.command = {"/bin/bash"};
        plan.user.shell = "/bin/bash";
        return;
    }
    plan.shares = shares_of(image, {"/var/tmp", plan.home, plan.project});
    if (has_file(image, plan.user.shell)) return;
    const auto hosts_shell = std::exchange(plan.user.shell, has_file(image, "/bin/bash") ? "/bin/bash" : "/bin/sh");
    if (plan.command == Strings{hosts_shell.str()}) plan.command = {plan.user.shell.str()};
}

Result<> plan_containers(const Configuration& configuration, Plan& plan, Strings& variables) {
    const auto& options = configuration.options;
    TRY(parse_option(options, "image", ImageSource::parse));
    TRY(parse_option(options, "image-limit", parse_size));
    for (const char* option : {"runtime", "package"}) {
        for (const auto& name : options.all(option)) {
            if (const auto good = check_plain_name(name); !good) return fail("--{}: {}", option, good.error().message);
        }
    }
    plan.runtime = options.last("runtime").value_or("");
    plan.pod = TRY(plan_pod(options));
    // Testcontainers' own cleaner wants the raw socket, and berm does its work.
    if (options.is_on("docker"))
        append(variables, {fmt::format("DOCKER_HOST=unix://{}", docker_socket_in_box),
                           "TESTCONTAINERS_RYUK_DISABLED=true", "TESTCONTAINERS_HOST_OVERRIDE=localhost"});
    for (const auto& text : configuration.devcontainer ? configuration.devcontainer->ports : Strings{})
        plan.forwarded.push_back(TRY(PublishedPort::parse(text)));
    return {};
}

}  // namespace

bool names_kubernetes(const Options& options) {
    return parse_isolation(options.last("isolation").value_or("")) == Isolation::kubernetes;
}

Result<PodPlan> plan_pod(const Options& options) {
    for (const char* option : {"namespace", "layer-cache"}) {
        for (const auto& name : options.all(option)) {
            if (const auto good = check_object_name(name); !good) return fail("--{}: {}", option, good.error().message);
        }
    }
    TRY(parse_option(options, "guest-image", ImageName::parse));
    PodPlan pod{options.last("namespace").value_or(""), options.last("guest-image").value_or(""),
                options.last("layer-cache").value_or("")};
    pod.patience = TRY(parse_option(options, "pod-timeout", parse_duration)).value_or(pod.patience);
    pod.between_checkpoints =
        TRY(parse_option(options, "checkpoint", parse_duration)).value_or(pod.between_checkpoints);
    return pod;
}

Result<Limits> plan_limits(const Options& options, const Path& data) {
    struct sysinfo machine{};
    TRY(check(sysinfo(&machine), "measure the machine's memory"));
    const Bytes free{TRY(free_space(data))};
    if (free < least_free_space) {
        return fail(
            "the disk that holds {} is full ({} free). Free some space (`berm gc` may help), or set "
            "BERM_DATA_DIR to another disk",
            data, free);
    }
    // This machine's size says nothing of a node's.
    const bool is_pod = names_kubernetes(options);
    Limits limits;
    limits.cpus = TRY(parse_option(options, "cpus", parse_cores));
    limits.memory = TRY(parse_option(options, "memory", parse_size))
                        .value_or(is_pod ? gibibytes(4) : Bytes{machine.totalram * machine.mem_unit / 2});
    limits.pids = TRY(parse_option(options, "pids", parse_count)).value_or(default_pids);
    limits.disk =
        TRY(parse_option(options, "disk", parse_size)).value_or(is_pod ? gibibytes(20) : Bytes{free.count / 2});
    limits.io_per_second = TRY(parse_option(options, "io", parse_size));
    limits.timeout = TRY(parse_option(options, "timeout", parse_duration));
    if (limits.memory < least_memory)
        return fail("--memory: {} is too little to start anything. Give {} or more", limits.memory, least_memory);
    if (limits.disk < least_disk)
        return fail("--disk: {} is too little to start anything. Give {} or more", limits.disk, least_disk);
    return limits;
}

Result<std::chrono::milliseconds> parse_patience(std::string_view text) {
    return text == "0" || text == "0s" || text == "0m" ? std::chrono::milliseconds{} : parse_duration(text);
}

Result<> check_project_place(const Host& host, const Path& project) {
    if (project.contains(host.home)) {
        return fail(
            "this repository, {}, holds your whole home folder, and a task would see all of it. Run berm in a "
            "project's own repository (`git init` makes one)",
            project);
    }
    if (project.contains(host.data)) {
        return fail("berm's data folder, {}, is inside the project. Set BERM_DATA_DIR to a folder outside it",
                    host.data);
    }
    return {};
}

Result<Plan> make_plan(const PlanRequest& request) {
    const auto& host = request.host;
    Plan plan{.command = request.command,
              .project = request.project,
              .directory = request.directory,
              .home = host.home,
              .home_alias = host.home_as_named,
              .user = identity_in_box(),
              .concealed = {host.data, request.git_directory},
              .user_namespaces = request.configuration.options.is_on("user-namespaces"),
              .as_root = request.configuration.options.is_on("root"),
              .data = host.data};
    plan.limits = TRY(plan_limits(request.configuration.options, host.data));
    // In a file, it only says where the server is for when a model is named.
    const auto& configuration = request.configuration;
    if (configuration.options.all("model-url").size() > configuration.from_files.all("model-url").size() &&
        !configuration.options.has("local-model"))
        return fail("--model-url needs --local-model, which names the one model that the task may use");
    auto network_variables = TRY(plan_network(request.configuration.options, plan));
    TRY(plan_containers(configuration, plan, network_variables));
    if (request.image) use_image(plan, *request.image);
    TRY(plan_environment(configuration, plan, network_variables));
    if (!plan.image) plan.shares = find_toolchains(host, plan.project, plan.concealed, environment_variable("PATH"));
    TRY(add_copies(plan, request));
    append(plan.system_files, system_files(plan));

    TRY(check_globs(request.configuration.options));
    plan.commands = TRY(plan_commands(request.configuration, plan));
    std::erase_if(plan.commands.rules, [&](const CommandRule& rule) {
        return (plan.as_root && (rule.name == "system-package" || rule.name == "delete")) ||
               (configuration.options.is_on("docker") && (rule.name == "docker" || rule.name == "docker-socket"));
    });
    plan.asking = TRY(plan_asking(request));
    TRY(check_gates(configuration.options));
    plan.services = configuration.options.all("service");
    if (configuration.options.is_on("untrusted")) distrust(plan);
    // npm's global settings may hold a token.
    for (const char* file : {"/usr/etc/npmrc", "/usr/local/etc/npmrc"}) {
        if (const auto real = real_path(file)) plan.replaced_files.push_back({*real, ""});
    }
    return plan;
}

Result<std::vector<Path>> requested_from_project(const Options& options, const Path& project) {
    std::vector<Path> paths;
    for (const std::string option : {"carry", "copy"}) {
        for (const Path path : options.all(option)) {
            const auto place = TRY(place_of(path, option));
            if (project.contains(place)) {
                paths.push_back(place.relative_to(project));
            } else if (option == "carry") {
                return fail("--carry: {} is outside the project. Use --copy for it", path);
            }
        }
    }
    return paths;
}

}  // namespace berm
