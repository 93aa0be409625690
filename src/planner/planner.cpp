#include "planner/planner.hpp"

#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/view/copies.hpp"
#include "boundary/view/globs.hpp"
#include "boundary/view/toolchains.hpp"
#include "planner/accounts.hpp"
#include "planner/commands.hpp"
#include "planner/decoys.hpp"
#include "planner/environment.hpp"
#include "planner/image_plan.hpp"
#include "planner/network_options.hpp"
#include "settings/path_presets.hpp"

namespace berm {
namespace {

constexpr Bytes least_memory = mebibytes(16);
constexpr Bytes least_disk = mebibytes(1);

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

}  // namespace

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

Result<Limits> plan_limits(const Settings& settings, const Path& data, const std::optional<UsualSize>& usual) {
    const UsualSize hosts{usual_memory(), TRY(usual_disk(data))};
    const Limits limits{settings.cpus, settings.memory.value_or(usual.value_or(hosts).memory),
                        settings.pids, settings.disk.value_or(usual.value_or(hosts).disk),
                        settings.io,   settings.timeout};
    if (limits.memory < least_memory)
        return fail("--memory: {} is too little to start anything. Give {} or more", limits.memory, least_memory);
    if (limits.disk < least_disk)
        return fail("--disk: {} is too little to start anything. Give {} or more", limits.disk, least_disk);
    return limits;
}

Result<Plan> make_plan(const PlanRequest& request) {
    const auto& host = request.host;
    const auto& configuration = request.configuration;
    const auto& settings = configuration.settings;
    Plan plan{.command = request.command,
              .services = settings.services,
              .project = request.project,
              .directory = request.directory,
              .home = host.home,
              .home_alias = host.home_as_named,
              .user = identity_in_box(),
              .concealed = {host.data, request.git_directory},
              .limits = TRY(plan_limits(settings, host.data, request.usual_size)),
              .asking = {.timeout = settings.ask_timeout.value_or(std::chrono::minutes(request.is_attended ? 5 : 0)),
                         .about_hosts = settings.unlisted_hosts == Answer::ask,
                         .notify = settings.notify},
              .user_namespaces = settings.user_namespaces,
              .as_root = settings.root,
              .runtime = settings.runtime.value_or(""),
              .data = host.data};
    auto own_variables = TRY(plan_network(settings, plan));
    // Testcontainers' own cleaner wants the raw socket, and berm does its work.
    if (settings.docker)
        append(own_variables, {fmt::format("DOCKER_HOST=unix://{}", docker_socket_in_box),
                               "TESTCONTAINERS_RYUK_DISABLED=true", "TESTCONTAINERS_HOST_OVERRIDE=localhost"});
    for (const auto& text : configuration.devcontainer ? configuration.devcontainer->ports : Strings{})
        plan.forwarded.push_back(TRY(PublishedPort::parse(text)));
    if (request.image) use_image(plan, *request.image);
    TRY(plan_environment(configuration, plan, own_variables));
    if (!plan.image) plan.shares = find_toolchains(host, plan.project, plan.concealed, environment_variable("PATH"));
    TRY(add_copies(plan, host, settings.copy));
    append(plan.system_files, system_files(plan));
    plan.commands = TRY(plan_commands(configuration, plan));
    if (settings.untrusted) {
        plant_decoys(plan);
        // A host may be allowed later, and then needs the authority too.
        plan.gateway.opens_tls = plan.gateway.opens_all_tls = true;
    }
    // npm's global settings may hold a token.
    for (const char* file : {"/usr/etc/npmrc", "/usr/local/etc/npmrc"}) {
        if (const auto real = real_path(file)) plan.replaced_files.push_back({*real, ""});
    }
    return plan;
}

Result<std::vector<Path>> requested_from_project(const Settings& settings, const Path& project) {
    std::vector<Path> paths;
    for (const Path path : settings.carry) {
        const auto place = TRY(place_of(path, "carry"));
        if (!project.contains(place)) return fail("--carry: {} is outside the project. Use --copy for it", path);
        paths.push_back(place.relative_to(project));
    }
    for (const Path path : settings.copy) {
        if (const auto place = TRY(place_of(path, "copy")); project.contains(place))
            paths.push_back(place.relative_to(project));
    }
    return paths;
}

}  // namespace berm
