#include "cli/dispatch.hpp"

#include "base/console.hpp"
#include "cli/parser.hpp"
#include "cli/place.hpp"
#include "config/host.hpp"
#include "config/keys.hpp"
#include "rules/plan.hpp"
#include "tiers/oci/claim.hpp"

namespace berm::cli {
namespace {

std::vector<Command> all_commands() {
    return {run_command(),       shell_command(),     loop_command(),    resume_command(), exec_command(),
            attach_command(),    stop_command(),      allow_command(),   revoke_command(), publish_command(),
            ls_command(),        show_command(),      log_command(),     diff_command(),   verify_command(),
            review_command(),    merge_command(),     apply_command(),   open_command(),   rm_command(),
            gc_command(),        approvals_command(), approve_command(), deny_command(),   watch_command(),
            init_command(),      trust_command(),     explain_command(), login_command(),  logout_command(),
            mcp_command(),       scan_command(),      doctor_command(),  vm_command(),     pull_command(),
            kubernetes_command()};
}

std::string overview(const std::vector<Command>& commands) {
    std::string text =
        "berm runs a coding agent, or any command, in a disposable sandbox, and returns its work as a git branch.\n\n"
        "Usage: berm COMMAND [OPTIONS]\n\n";
    for (const auto& command : commands) text += fmt::format("  {:10} {}\n", command.name, command.summary);
    return text +
           "\nIn a git repository, start with `berm run claude` or `berm run -- COMMAND`. `berm COMMAND --help` lists "
           "the options.\n";
}

Result<int> run(const Command& command, const Strings& words) {
    auto arguments = TRY(parse_arguments(command, words));
    if (!arguments) return 0;
    if (const auto host = Host::find()) oci::Claim::clear_abandoned(host->data);
    TRY(go_to_project(command, *arguments));
    arguments->sandbox = TRY(with_commands_anchored(arguments->sandbox));
    return command.run(*arguments);
}

}  // namespace

std::string_view version() {
    return BERM_VERSION;
}

int dispatch(Strings words) {
    const auto commands = all_commands();
    if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
    if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
        print(overview(commands));
        return words.empty() ? 2 : 0;
    }
    if (words[0] == "--version") {
        print("berm " BERM_VERSION "\n");
        return 0;
    }
    const auto command = std::ranges::find(commands, words[0], &Command::name);
    if (command == commands.end()) {
        Strings known;
        known.reserve(commands.size());
        for (const auto& one : commands) known.emplace_back(one.name);
        say(fmt::format("there is no command '{}'. The nearest is {}, and `berm --help` lists them", words[0],
                        nearest(words[0], known)));
        return 2;
    }
    const auto status = run(*command, {words.begin() + 1, words.end()});
    if (status) return *status;
    say(status.error().message);
    if (command->passes_status()) return exit_status::berm_failed;
    return status.error().code == answer_is_no ? 1 : 2;
}

}  // namespace berm::cli
