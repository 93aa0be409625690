#include "task/devcontainer/create_commands.hpp"

#include "settings/devcontainer.hpp"

namespace berm::devcontainer {
namespace {

constexpr std::string_view failure_mark = "failed: create command ";

}  // namespace

std::string script_of_create_commands(const Devcontainer& file) {
    std::string script;
    // Commands expect the folder of each volume, if only to change its owner.
    for (const auto& volume : file.volumes)
        script += fmt::format("mkdir -p {} 2>/dev/null\n", shell_words({volume.str()}));
    std::size_t number = 0;
    // Each has a shell of its own, so that a fault in one's text is that one's failure.
    for (const auto& command : create_commands_of(file)) {
        script += fmt::format("/bin/sh -c {} || {{ status=$?; echo '{}{}'; exit $status; }}\n",
                              shell_words({command.text}), failure_mark, ++number);
    }
    return script;
}

std::optional<LifecycleCommand> take_failed_command(const Devcontainer& file, std::string& output) {
    const auto at = output.rfind(failure_mark);
    if (at == std::string::npos) return std::nullopt;
    const auto line = cut(std::string_view(output).substr(at), '\n').first;
    const auto number = parse_unsigned(line.substr(failure_mark.size())).value_or(0);
    const auto commands = create_commands_of(file);
    if (number == 0 || number > commands.size()) return std::nullopt;
    output.erase(at, line.size());
    return commands[number - 1];
}

}  // namespace berm::devcontainer
