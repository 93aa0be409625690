// Checks what a laptop's commands see on a rig. They start from a login shell, which passes over most of ~/.bashrc.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "agents/agent_preset.hpp"
#include "base/loop.hpp"
#include "base/system.hpp"
#include "cli/doctor/doctor.hpp"

namespace berm::cli::doctor {
namespace {

// Each NAME=VALUE that the shell has when a person types at it. None if it hands over to another program, or waits.
Result<Strings> variables_when_typed(const std::string& shell) {
    constexpr auto patience = std::chrono::seconds(10);
    auto output = TRY(make_pipe());
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    const Invocation typed{{shell, "-i", "-c", "exec env -0"}, environment_entries()};
    const auto leader = TRY(Child::fork([&] {
        setsid();  // or the shell would take the terminal
        auto child = Child::spawn(typed, null.get(), output.writer.get(), null.get());
        output.writer.close();
        return child ? child->wait() : 1;
    }));
    output.writer.close();
    std::string printed;
    bool is_open = true;
    Loop loop;
    const auto watch = loop.watch(output.reader.get(), POLLIN, [&] {
        const auto piece = read_some(output.reader.get()).value_or("");
        printed += piece;
        is_open = !piece.empty() && printed.size() < std::size_t{4} << 20U;
    });
    loop.turn_while([&] { return is_open; }, patience);
    kill(-leader.pid(), SIGKILL);
    if (!printed.ends_with('\0')) return Strings{};
    // A greeting comes before the first variable.
    const auto entries = split(std::string_view(printed).substr(printed.rfind('\n', printed.find('\0')) + 1), '\0');
    return Strings(entries.begin(), entries.end());
}

const char* profile_of(const std::string& shell, const Path& home) {
    if (shell == "zsh") return ".zprofile";
    if (shell == "fish") return ".config/fish/config.fish";
    return shell == "bash" && exists(home / ".bash_profile") ? ".bash_profile" : ".profile";
}

}  // namespace

Diagnosis examine_login_shell(const Host& host) {
    const auto shell = environment_variable("SHELL");
    const auto typed = variables_when_typed(shell).value_or(Strings{});
    if (typed.empty())
        return {"login", Status::ok, fmt::format("commands get the PATH and the keys of `{} -l`", shell)};
    const auto typed_value = [&](const std::string& name) {
        const auto* entry = last_where(typed, [&](const std::string& one) { return one.starts_with(name + "="); });
        return entry != nullptr ? entry->substr(name.size() + 1) : "";
    };
    std::set<std::string> unseen;
    for (const auto& agent : agents::all_agents(host).value_or(std::vector<agents::AgentPreset>{})) {
        const auto program = find_program(agent.program, typed_value("PATH"));
        if (program && !agents::find_agent_program(agent, host, "/nonexistent"))
            unseen.insert(host.abbreviated(*program));
        Strings names;
        for (const auto& key : agent.keys) append(names, {key.variable, key.base});
        for (const auto& cloud : agent.clouds) names.push_back(cloud.when);
        for (const auto& name : names) {
            if (!name.empty() && environment_variable(name).empty() && !typed_value(name).empty()) unseen.insert(name);
        }
    }
    if (unseen.empty())
        return {"login", Status::ok,
                fmt::format("`{} -l` has every agent and key that an interactive shell has", shell)};
    return {"login", Status::warning,
            fmt::format(
                "only an interactive shell has {}, so a laptop's commands do not. Move the lines that set them to ~/{}",
                join({unseen.begin(), unseen.end()}, ", "), profile_of(Path(shell).name(), host.home))};
}

}  // namespace berm::cli::doctor
