#include "task/services/service_plan.hpp"

#include <csignal>

#include "boundary/sandbox/root.hpp"
#include "boundary/view/variables.hpp"
#include "planner/accounts.hpp"
#include "planner/image_plan.hpp"
#include "planner/layer_paths.hpp"

namespace berm::services {
namespace {

// Every plan has a project and a home. A service's are empty, and out of the image's way.
constexpr const char* unused_project = "/.berm/project";
constexpr const char* spare_home = "/.berm/home";

struct Account {
    std::string name;
    std::uint32_t id = 0;
    std::uint32_t group = 0;
    Path home;
};

// Takes /etc/passwd or /etc/group. The name may be a number.
std::optional<Account> find_account(std::string_view table, std::string_view name) {
    for (const auto line : split(table, '\n')) {
        const auto field = [&](int at) { return account_field(line, at); };
        const auto number = [&](int at) { return static_cast<std::uint32_t>(parse_unsigned(field(at)).value_or(0)); };
        if (field(0) == name || field(2) == name) return Account{std::string(field(0)), number(2), number(3), field(5)};
    }
    return std::nullopt;
}

std::uint32_t free_id(std::string_view table) {
    std::uint32_t id = 1000;
    while (find_account(table, std::to_string(id))) ++id;
    return id;
}

// A sandbox has one user, so an entry point that began as root could never hand over to another, and would try for
// ever. So root becomes an ordinary user, who owns every file.
Result<Account> add_user(Plan& plan, const Provided& service) {
    auto users = start_of_file_in(service.image, "/etc/passwd");
    auto groups = start_of_file_in(service.image, "/etc/group");
    const auto wanted = cut(service.spec.user.empty() ? service.image.config.user : service.spec.user, ':').first;
    const auto number = parse_unsigned(wanted).value_or(0);
    auto account = wanted.empty() ? std::nullopt : find_account(users, wanted);
    if (!account && !parse_unsigned(wanted) && !wanted.empty() && wanted != "root")
        return fail("its image has no user '{}'", wanted);
    if (!account || account->id == 0) {
        const auto id = number != 0 && number < 1U << 31U ? static_cast<std::uint32_t>(number) : free_id(users);
        account = {"berm", id, id, spare_home};
        users.insert(0, fmt::format("berm:x:{0}:{0}::{1}:/bin/sh\n", id, spare_home));
    }
    if (account->group == 0) account->group = free_id(groups);
    if (!find_account(groups, std::to_string(account->group)))
        groups.insert(0, fmt::format("berm:x:{}:\n", account->group));
    plan.user = {account->id, account->group, account->name, "/bin/sh"};
    append(plan.system_files, {{"/etc/passwd", users}, {"/etc/group", groups}});
    return *account;
}

Strings command_of(const Provided& service) {
    const auto& [spec, image] = service;
    auto words = spec.entry_point.value_or(image.config.entry_point);
    // The image's arguments were for its own entry point.
    append(words, spec.command.value_or(spec.entry_point ? Strings{} : image.config.command));
    return words;
}

Strings environment_of(const Provided& service, const Account& account) {
    Variables variables{{"PATH", usual_path_of_images}, {"HOME", account.home.str()}, {"HOSTNAME", "berm"}};
    for (const auto* entries : {&service.image.config.environment, &service.spec.environment}) {
        for (const auto& entry : *entries) variables[std::string(cut(entry, '=').first)] = cut(entry, '=').second;
    }
    Strings entries;
    for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

// A sandbox's /run is new, and a server expects the folder that its image made there for its socket.
Strings folders_in_run(const Image& image) {
    constexpr std::size_t most_folders = 64;
    Strings folders{"/run"};
    for (std::size_t at = 0; at < folders.size(); ++at) {
        for (const auto& part : parts_at(image.layers, folders[at])) {
            for (const auto& name : names_in(is_real_folder(part) ? part : Path())) {
                if (is_real_folder(part / name) && folders.size() < most_folders)
                    folders.push_back(folders[at] + "/" + name);
            }
        }
    }
    return folders;
}

}  // namespace

bool declares_ports(const Provided& service) {
    return !service.spec.ports.empty() || !service.image.config.ports.empty();
}

Result<Plan> plan_service(const Provided& service, const Plan& task, const Limits& limits, const Path& empty) {
    const auto& directory = service.spec.directory.empty() ? service.image.config.directory : service.spec.directory;
    Plan plan{.command = command_of(service),
              .project = unused_project,
              .directory = (Path("/") / directory).normal(),
              .home = spare_home,
              .home_alias = spare_home,
              .workspace = {.layers = {empty}},
              .image = service.image,
              .system_files = {{"/etc/hosts", "127.0.0.1 localhost berm\n::1 localhost\n"},
                               {"/etc/hostname", "berm\n"},
                               {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
                               {"/etc/resolv.conf", fmt::format("nameserver {}\nsearch .\n", resolver_address)}},
              .concealed = confine::concealed_by(task),
              .limits = limits,
              .runtime = task.runtime,
              .keeps = Keeps::nothing,
              .data = task.data};
    if (plan.command.empty()) return fail("neither its image nor the Compose file gives it a command");
    plan.environment = environment_of(service, TRY(add_user(plan, service)));
    plan.company = {.has_peers = true,
                    .is_reached = true,
                    .is_service = true,
                    .idle_milliseconds = declares_ports(service) ? 5000U : 300U,
                    .has_check = !check_of(service).command.empty(),
                    .folders = folders_in_run(service.image)};
    return plan;
}

Check check_of(const Provided& service) {
    constexpr Duration usual_time = std::chrono::seconds(30);
    const auto& own = service.spec.health;
    const auto& image = service.image.config.health;
    return {own.command.value_or(image.command.value_or(Strings{})),
            own.interval.value_or(image.interval.value_or(usual_time)),
            own.timeout.value_or(image.timeout.value_or(usual_time)),
            own.start_period.value_or(image.start_period.value_or(Duration{})),
            own.retries.value_or(image.retries.value_or(3))};
}

int stop_signal_of(const Provided& service) {
    const auto name =
        lower_case(service.spec.stop_signal.empty() ? service.image.config.stop_signal : service.spec.stop_signal);
    const std::map<std::string, int> known{{"hup", SIGHUP},   {"int", SIGINT},   {"quit", SIGQUIT},  {"kill", SIGKILL},
                                           {"usr1", SIGUSR1}, {"usr2", SIGUSR2}, {"winch", SIGWINCH}};
    if (const auto found = known.find(name.substr(name.starts_with("sig") ? 3 : 0)); found != known.end())
        return found->second;
    const auto number = parse_unsigned(name).value_or(0);
    return number > 0 && number < NSIG ? static_cast<int>(number) : SIGTERM;
}

}  // namespace berm::services
