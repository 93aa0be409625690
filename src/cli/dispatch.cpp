#include "cli/dispatch.hpp"

#include "base/console.hpp"
#include "base/host.hpp"
#include "base/spelling.hpp"
#include "boundary/plan.hpp"
#include "cli/parser.hpp"
#include "cli/place.hpp"
#include "engine/claim.hpp"
#include "settings/settings.hpp"
#include "tiers/tiers.hpp"

namespace berm::cli {
namespace {

struct Section {
    const char* heading;
    std::vector<Command> commands;
};

std::vector<Section> all_sections() {
    std::vector<Section> sections{
        {"Every day",
         {run_command(), ls_command(), diff_command(), review_command(), merge_command(), resume_command(),
          rm_command()}},
        {"Test the work", {init_command(), verify_command(), loop_command()}},
        {"Look closer, or take the work another way",
         {show_command(), log_command(), shell_command(), open_command(), apply_command(), scan_command()}},
        {"While a task runs",
         {attach_command(), exec_command(), stop_command(), watch_command(), approvals_command(), approve_command(),
          deny_command(), allow_command(), revoke_command(), publish_command()}},
        {"Set up and tidy",
         {doctor_command(), login_command(), logout_command(), trust_command(), explain_command(), gc_command(),
          pull_command(), mcp_command()}}};
    for (const auto* tier : Tiers::built_in().all) append(sections.back().commands, tier->commands());
    return sections;
}

std::string overview(const std::vector<Section>& sections) {
    std::string text =
        "berm runs a coding agent, or any command, in a disposable sandbox, and returns its work as a git branch.\n\n"
        "Usage: berm COMMAND [OPTIONS]\n";
    for (const auto& [heading, commands] : sections) {
        text += fmt::format("\n{}:\n", heading);
        for (const auto& command : commands) text += fmt::format("  {:10} {}\n", command.name, command.summary);
    }
    return text +
           "\nIn a git repository, start with `berm run claude` or `berm run -- COMMAND`. `berm COMMAND --help` lists "
           "the options.\n";
}

Result<int> run(const Command& command, const Strings& words) {
    auto arguments = TRY(parse_arguments(command, words));
    if (!arguments) return 0;
    if (const auto host = Host::find()) engine::Claim::clear_abandoned(host->data);
    TRY(go_to_project(command, *arguments));
    arguments->sandbox = TRY(with_commands_anchored(arguments->sandbox));
    return command.run(*arguments);
}

}  // namespace

int dispatch(Strings words) {
    const auto sections = all_sections();
    std::vector<Command> commands;
    for (const auto& section : sections) append(commands, section.commands);
    if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
    if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
        print(overview(sections));
        return words.empty() ? 2 : 0;
    }
    if (words[0] == "--version") {
        print(fmt::format("berm {}\n", release_version()));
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
