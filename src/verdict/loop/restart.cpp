#include "verdict/loop/restart.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

Path unit_file_of(const Task& task) {
    const auto& folder = task.folder.path();
    return folder / fmt::format("berm-{}-{}.service", task.name(), digest_of({folder.str()}).substr(0, 8));
}

Result<Captured> ask_systemd(const Project& project, Strings words) {
    const auto program = find_program(words.front(), project.repository.git.variable("PATH"));
    if (!program) return fail("--restart needs systemd, and {} is not installed. Leave --restart out", words.front());
    words.front() = program->str();
    return TRY(Capture::start({words, environment_entries(), "/"}, TRY(input_of("")))).finish();
}

Result<std::string> ask_users_systemd(const Project& project, const Strings& arguments) {
    Strings words{"systemctl", "--user"};
    append(words, arguments);
    const auto ran = TRY(ask_systemd(project, words));
    if (ran.status == 0) return ran.output;
    return fail("--restart: `{}` failed: {}. Mend that, or leave --restart out", shell_words(words),
                last_lines(ran.errors));
}

// One word of a unit file, in which nothing is expanded.
std::string unit_word(std::string_view text) {
    std::string word;
    for (const unsigned char letter : text) {
        const bool is_plain = letter >= ' ' && letter < 0x7f && letter != '"' && letter != '\\';
        word +=
            is_plain ? std::string(letter == '%' ? 2 : 1, static_cast<char>(letter)) : fmt::format("\\x{:02x}", letter);
    }
    return '"' + word + '"';
}

// The host's variables from which the task gets its keys and other values.
Strings variables_needed_by(const TaskRecord& record) {
    Strings names;
    const auto settings = record.settings();
    for (const auto& secret : settings.secrets) names.emplace_back(cut(secret, '@').first);
    for (const auto& opened : record.opened_for_agent) {
        const std::string name(cut(after(opened, "the key "), '@').first);
        if (!name.empty() && !environment_variable(name).empty()) names.push_back(name);
    }
    std::ranges::copy_if(settings.env, std::back_inserter(names),
                         [](const auto& entry) { return !contains(entry, '='); });
    return names;
}

Result<std::string> unit_text(const Task& task) {
    std::string environment;
    for (const auto& entry : environment_entries()) {
        const auto name = cut(entry, '=').first;
        // A key must follow the server that it is for.
        const bool is_server = (name.ends_with("_BASE_URL") || name.ends_with("_API_BASE")) && !contains(entry, '@');
        if (name == "PATH" || name.starts_with("BERM_") || name.ends_with("_MODEL") || is_server ||
            (name.starts_with("XDG_") && name.ends_with("_HOME")))
            environment += fmt::format("Environment={}\n", unit_word(entry));
    }
    // The ':' keeps systemd from expanding a '$'.
    return fmt::format(
        "[Unit]\nDescription=berm loop {0}\n\n[Service]\n{1}ExecStart=:{2} resume {0} --on none --repo "
        "{3}\nSuccessExitStatus=1\nKillMode=mixed\nDelegate=yes\n\n[Install]\nWantedBy=default.target\n",
        task.name(), environment, unit_word(TRY(real_path("/proc/self/exe")).str()),
        unit_word(task.record.checkout.str()));
}

}  // namespace

Result<> enable_restart(const Project& project, const Task& task) {
    const auto known = "\n" + TRY(ask_users_systemd(project, {"show-environment"}));
    for (const auto& name : variables_needed_by(task.record)) {
        if (mentions(known, "\n" + name + "=")) continue;
        return fail(
            "--restart: {} would be gone after a restart, since berm stores no key. Set it in a file of "
            "~/.config/environment.d and run `systemctl --user daemon-reload`, or use `berm login` or --local-model",
            name);
    }
    TRY(write_file(unit_file_of(task), TRY(unit_text(task)), 0600));
    TRY(ask_users_systemd(project, {"enable", unit_file_of(task).str()}));
    const auto linger = ask_systemd(project, {"loginctl", "show-user", std::to_string(getuid()), "--property=Linger"});
    if (!linger || !mentions(linger->output, "=yes"))
        say("after a restart, the loop goes on only once you log in. `loginctl enable-linger` lets it go on at once");
    return {};
}

void disable_restart(const Project& project, const Task& task) {
    const auto unit = unit_file_of(task);
    if (!exists(unit)) return;
    // A shutdown or a logout has stopped the loop, and not its user.
    for (const char* manager : {"--system", "--user"}) {
        const auto state = ask_systemd(project, {"systemctl", manager, "is-system-running"});
        if (state && trim(state->output) == "stopping") return;
    }
    best_effort(ask_users_systemd(project, {"disable", std::string(unit.name())}));
    best_effort(remove_tree(unit));
}

}  // namespace berm
