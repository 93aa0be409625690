#include "laptop/ssh.hpp"

#include "base/digest.hpp"
#include "base/files.hpp"
#include "boundary/git/git.hpp"
#include "laptop/relay.hpp"
#include "remote/greeting.hpp"

namespace berm::laptop {
namespace {

// What berm adds where the user's configuration is silent. `configured` is what `ssh -G` printed.
Strings usual_options(const std::string& configured) {
    const auto lines = split(configured, '\n');
    Strings options;
    // A connection that is dead must end by itself, since later calls would share it.
    if (contains(lines, "serveraliveinterval 0")) options = {"ServerAliveInterval=3", "ServerAliveCountMax=3"};
    // A new connection takes some ten round trips, and perhaps a touch of a key. The socket's path is relative, since a
    // whole one may be too long.
    if (contains(lines, "controlmaster false") && !mentions(configured, "\ncontrolpath "))
        append(options, {"ControlMaster=auto", "ControlPersist=300", "ControlPath=ssh-" + digest_of({configured})});
    return options;
}

}  // namespace

Result<> check_rig_name(std::string_view rig) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               contains(std::string_view("._-@:/[]%+"), letter);
    };
    if (!rig.empty() && !rig.starts_with('-') && std::ranges::all_of(rig, is_plain)) return {};
    return fail("--on: '{}' is not a host. Give what you would give to ssh, such as rig or me@rig.local", rig);
}

Result<Invocation> ssh_to(const Host& host, const std::string& rig, const std::string& script) {
    TRY(check_rig_name(rig));
    const auto search_path = safe_search_path();
    const auto program = find_program("ssh", search_path);
    if (!program) return fail("ssh is not on PATH. Install OpenSSH's client");
    TRY(host.make_data_folder());
    Invocation ssh{{program->str(), "-G", "--", rig}, environment_entries(), host.data / "rigs"};
    TRY(make_folders(ssh.directory, 0700));
    std::erase_if(ssh.environment, [](const std::string& entry) { return entry.starts_with("PATH="); });
    ssh.environment.push_back("PATH=" + search_path);
    const auto configured = TRY(TRY(Capture::start(ssh, TRY(input_of("")))).finish()).output;

    // The rig gets neither the user's ssh agent nor their display, whatever they forward to it for their own logins.
    ssh.arguments = {program->str(), "-T", "-a", "-x"};
    Strings options{"ClearAllForwardings=yes", "RemoteCommand=none"};
    append(options, usual_options(configured));
    for (const auto& option : options) append(ssh.arguments, {"-o", option});
    append(ssh.arguments, {"--", rig, script});
    return ssh;
}

std::string berm_on_rig(std::string_view words) {
    // Every shell reads the outer line alike, and all but csh the inner one. A profile may drop what ssh's own PATH
    // has.
    return fmt::format(R"(exec sh -c 'case $SHELL in *csh|"") login=sh;; *) login=$SHELL;; esac; )"
                       R"(BERM_SSH_PATH=$PATH exec "$login" -l -c "$0"' )"
                       R"('exec env -u BERM_SSH_PATH "PATH=$HOME/.local/bin:$PATH:$BERM_SSH_PATH" berm {}')",
                       words);
}

Result<Connection> connect_to(const Host& host, const std::string& rig) {
    const auto ssh =
        TRY(ssh_to(host, rig, berm_on_rig(fmt::format("{} {}", remote::serve_word, remote::own_version()))));
    auto input = TRY(make_pipe());
    auto output = TRY(make_pipe());
    auto errors = TRY(make_pipe());
    auto relay = TRY(Child::fork([&] {
        return relay_to_ssh(ssh, std::move(input.reader), std::move(output.writer), std::move(errors.writer));
    }));
    return Connection{std::move(input.writer), std::move(output.reader), std::move(errors.reader), std::move(relay)};
}

}  // namespace berm::laptop
