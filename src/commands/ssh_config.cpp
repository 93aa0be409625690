#include "commands/ssh_config.hpp"

#include "base/console.hpp"
#include "base/system.hpp"

namespace berm::cli {
namespace {

// A name with a quote is left out, since older clients would let it end the quotes in the ProxyCommand. The server's
// key proves nothing, as the client starts that server itself. The last line keeps the settings that follow in the
// user's file from becoming part of this block.
constexpr std::string_view ssh_config =
    R"(# berm's running tasks. Keep this at the top, since ssh takes the first value that it finds.
Host *.berm "!*'*"
    ProxyCommand {} ssh --proxy '%h'
    ForwardAgent no
    ForwardX11 no
    Tunnel no
    PermitLocalCommand no
    IdentityAgent none
    PubkeyAuthentication no
    PasswordAuthentication no
    KbdInteractiveAuthentication no
    GSSAPIAuthentication no
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
Host *
)";

}  // namespace

Result<> check_ssh_words(const Arguments& arguments) {
    if (!arguments.task() && arguments.command.empty()) return {};
    return fail("--config and --proxy take no task and no command. The same lines serve every task");
}

Result<int> print_ssh_config(const Arguments& arguments, const Strings& machine) {
    TRY(check_ssh_words(arguments));
    Strings words{TRY(os::own_program()).str()};
    append(words, machine);
    std::string program;
    for (const char letter : shell_words(words)) program.append(letter == '%' ? 2 : 1, letter);
    print(fmt::format(ssh_config, program));
    return 0;
}

}  // namespace berm::cli
