#include "commands/dispatch.hpp"

#include <fcntl.h>

#include <csignal>

#include "base/console.hpp"
#include "base/exit_status.hpp"
#include "commands/parser.hpp"

namespace berm::cli {
namespace {

std::string overview(const std::vector<Section>& sections) {
    std::string text =
        "berm runs a coding agent, or any command, in a disposable sandbox, and returns its work as a git branch.\n\n"
        "Usage: berm [--on HOST] COMMAND [OPTIONS]\n";
    for (const auto& [heading, commands] : sections) {
        text += fmt::format("\n{}:\n", heading);
        for (const auto& command : commands) text += fmt::format("  {:10} {}\n", command.name, command.summary);
    }
    return text +
           "\nIn a git repository, start with `berm run claude` or `berm run -- COMMAND`. `berm COMMAND --help` lists "
           "the options.\n";
}

// --on may come before the command's name.
void put_command_first(Strings& words) {
    if (words.empty()) return;
    const std::ptrdiff_t before = words[0] == "--on" ? 2 : static_cast<int>(words[0].starts_with("--on="));
    if (std::ssize(words) <= before) return words.clear();
    std::rotate(words.begin(), words.begin() + before, words.begin() + before + 1);
}

}  // namespace

bool prepare_process() {
    // Were a standard stream closed, the next file opened would take its place.
    for (int number = 0; number < 3; ++number) {
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) != number) return false;
    }
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    best_effort(std::signal(SIGCHLD, SIG_DFL));
    return true;
}

const Command* find_command(const std::vector<Section>& sections, std::string_view name) {
    for (const auto& section : sections) {
        const auto found = std::ranges::find(section.commands, name, &Command::name);
        if (found != section.commands.end()) return &*found;
    }
    return nullptr;
}

int exit_status_of(const Command& command, const Result<int>& outcome) {
    if (outcome) return *outcome;
    say(outcome.error().message);
    if (command.passes_status()) return exit_status::berm_failed;
    return outcome.error().code == answer_is_no ? 1 : 2;
}

int dispatch(const std::vector<Section>& sections, Strings words, const Runner& run) {
    put_command_first(words);
    if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
    if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
        print(overview(sections));
        return words.empty() ? 2 : 0;
    }
    if (words[0] == "--version") {
        print(fmt::format("berm {}\n", release_version));
        return 0;
    }
    const auto* command = find_command(sections, words[0]);
    if (command == nullptr) {
        Strings known;
        for (const auto& section : sections) {
            for (const auto& one : section.commands) known.emplace_back(one.name);
        }
        say(fmt::format("there is no command '{}'. The nearest is {}, and `berm --help` lists them", words[0],
                        nearest(words[0], known)));
        return 2;
    }
    auto arguments = parse_arguments(*command, {words.begin() + 1, words.end()});
    if (!arguments) return exit_status_of(*command, Failure(arguments.error()));
    return *arguments ? exit_status_of(*command, run(*command, std::move(**arguments))) : 0;
}

}  // namespace berm::cli
