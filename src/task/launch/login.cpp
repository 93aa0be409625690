#include "task/launch/login.hpp"

#include <fcntl.h>

#include "agents/login_store.hpp"
#include "base/sockets.hpp"
#include "remote/laptop_link.hpp"
#include "task/result/task_files.hpp"

namespace berm {

Result<LoginTask> LoginTask::prepare(const Host& host, const agents::AgentPreset& agent) {
    TRY(host.make_data_folder());
    // A killed login may have left its tokens here.
    ScratchFolder::remove_stale(host.data / "scratch");
    auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    const auto top = scratch.path() / "login";
    TRY(make_folders(top));
    TRY(TRY(Git::find(top)).run({"init", "--quiet", "--template="}));
    Project project{host, top, TRY(Repository::at(top)), Store(scratch.path() / "store")};
    return LoginTask(agent, std::move(scratch), std::move(project));
}

Result<Launched> LoginTask::launch(const Strings& arguments, const protocol::Wiring& wiring) const {
    Options options;
    options.add(setting::allow, agent_.login->hosts);
    // The browser's way back. With arguments, the user has chosen another.
    for (const auto& port : arguments.empty() ? agent_.login->publish : Strings{}) {
        if (remote::laptop() == nullptr &&
            !listen_on_loopback(Family::ipv4, static_cast<std::uint16_t>(TRY(PublishedPort::parse(port)).outer))) {
            return fail(
                "the login needs port {} of this machine, which is in use. End the other login that has it, or choose "
                "a way without the browser's return, such as `berm login codex -- --device-auth`",
                port);
        }
        options.add(setting::publish, {port});
    }
    auto words = agent_.login->command;
    append(words, arguments);
    return run(options, words, wiring);
}

Result<Launched> LoginTask::launch_check() const {
    using protocol::Wire;
    return run(Options().add(setting::timeout, {"2m"}), agent_.check, {Wire::nothing, Wire::pipe, Wire::with_output});
}

Result<Launched> LoginTask::run(const Options& options, const Strings& arguments,
                                const protocol::Wiring& wiring) const {
    return launch_new(project_, {.name = TRY(TaskName::parse("login")), .purpose = Purpose::login},
                      {.settings = TRY(Settings::checked(options))},
                      {.options = options, .wiring = wiring, .agent = {{agent_.name, std::nullopt, arguments}}});
}

Result<> LoginTask::store() const {
    constexpr off_t largest = 65536;
    const auto folder = TRY(TaskFolder::open(project_.store.path_of("login")));
    const auto file =
        open_file(kept_path(folder, agent_.login->file), O_RDONLY | O_NOFOLLOW | O_NONBLOCK).value_or(Fd());
    const auto status = file ? status_of(file, "") : std::nullopt;
    const bool is_plain = status && S_ISREG(status->st_mode) && status->st_size <= largest;
    return agents::store_login(project_.host, agent_, is_plain ? TRY(read_all(file.get())) : "");
}

}  // namespace berm
