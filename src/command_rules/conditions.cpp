#include "command_rules/conditions.hpp"

#include <set>
#include "base/files.hpp"

namespace berm {
namespace {

constexpr std::array<std::string_view, 19> credentials_in_home{".cargo/credentials",
                                                               ".config/git/credentials",
                                                               ".vault-token",
                                                               ".claude/.credentials.json",
                                                               ".codex/auth.json",
                                                               ".ssh",
                                                               ".aws",
                                                               ".azure",
                                                               ".gnupg",
                                                               ".netrc",
                                                               ".pypirc",
                                                               ".pgpass",
                                                               ".kube/config",
                                                               ".config/gh",
                                                               ".config/gcloud",
                                                               ".git-credentials",
                                                               ".docker/config.json",
                                                               ".cargo/credentials.toml",
                                                               ".password-store"};
constexpr std::array<std::string_view, 2> credentials_of_system{"/etc/shadow", "/etc/gshadow"};

// Installers need these packages before they can read a manifest.
constexpr std::array packaging_tools{"pip", "setuptools", "wheel", "build"};

bool is_local(const std::string& word, const Exec& exec) {
    const auto has_ending = [&](const char* ending) { return word.ends_with(ending); };
    if (word.starts_with('.') || word.starts_with('/') || word.starts_with("file:")) return true;
    if (contains(word, ':')) return false;
    return std::ranges::any_of(std::array{".whl", ".tgz", ".tar.gz", ".gem"}, has_ending) ||
           (contains(word, '/') && exists(exec.directory() / cut(word, '[').first));
}

bool names_a_package(const Matched& command) {
    const auto& words = command.reading.arguments;
    const bool is_pip = command.reading.program == "pip" || (command.reading.program == "uv" && contains(words, "pip"));
    if (is_pip && std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("git+"); }))
        return true;
    return std::ranges::any_of(command.operands, [&](const std::string& operand) {
        // The value of an option that presets/programs.toml does not know.
        if (operand == "true" || operand == "false" || operand.find_first_not_of("0123456789.") == std::string::npos)
            return false;
        return !is_local(operand, command.exec) &&
               !(is_pip && contains(packaging_tools, operand.substr(0, operand.find_first_of("=<>~"))));
    });
}

bool is_credential_file(const Path& path, const Surroundings& around) {
    if (contains(credentials_of_system, path.str())) return true;
    const auto holds_path = [&](const Path& folder) { return folder.contains(path); };
    if (holds_path(around.project) || std::ranges::any_of(around.copied, holds_path)) return false;
    // ssh's own settings and host keys are no secret, and tools write them.
    const auto name = path.name();
    if (name.starts_with("known_hosts") || name.ends_with(".pub") || path == Path(around.home) / ".ssh/config")
        return false;
    return std::ranges::any_of(credentials_in_home,
                               [&](std::string_view file) { return holds_path(Path(around.home) / file); });
}

bool names_credentials(const Matched& command) {
    for (std::string_view word : command.reading.arguments) {
        if (!may_name_forbidden_file(word)) continue;
        // As in --key=FILE and curl's @FILE.
        if (!word.starts_with('/') && !word.ends_with("shadow")) word.remove_prefix(word.find_last_of("=@") + 1);
        const auto path = word.starts_with('/') ? Path(word) : command.exec.directory() / word;
        // What exists inside is the task's own.
        if (is_credential_file(path.normal(), command.surroundings) && !(command.exec.is_inside && exists(path)))
            return true;
    }
    return false;
}

bool names_docker_socket(const Matched& command) {
    // A word with blanks is a script or a message.
    return std::ranges::any_of(command.reading.arguments, [](const std::string& word) {
        return mentions(word, "/docker.sock") && mentions(word, "/run/") && !word.starts_with("-D") &&
               word.find_first_of(" \n") == std::string::npos;
    });
}

// With any other option, find deletes only what it selects.
constexpr std::array unselective_find_options{"-delete", "-depth", "-mindepth", "-maxdepth", "-type", "-xdev",
                                              "-mount",  "-print", "-H",        "-L",        "-P"};

// The existing paths that a command would delete. This looks at the disk, since links decide where a deletion lands.
std::set<Path> targets_of(const Matched& command) {
    auto operands = command.operands;
    if (command.reading.program == "find") {
        const SortedArguments sorted(command.reading);
        const auto selects = [](const auto& option) { return !contains(unselective_find_options, option.name); };
        const auto& words = command.reading.arguments;
        if (std::ranges::any_of(sorted.options, selects) || (contains(words, "-type") && !contains(words, "f")))
            return {};
        std::erase_if(operands, [](const std::string& word) { return word == "f" || parse_unsigned(word); });
        if (operands.empty()) operands.emplace_back(".");
    }
    const auto directory = command.exec.directory();
    std::set<Path> targets;
    for (const auto& operand : operands) {
        if (operand.empty()) continue;
        const auto path = operand.starts_with('/') ? Path(operand) : directory / operand;
        // A link itself is removed, unless a slash follows it.
        const bool follows = operand.ends_with('/') || path.name() == "." || path.name() == "..";
        const auto real = real_path(follows ? path : path.parent());
        if (real && exists(path)) targets.insert(follows ? *real : *real / path.name());
    }
    return targets;
}

// `rm -rf "$folder"/*` names every entry.
bool empties(const std::set<Path>& targets, const Path& folder) {
    const auto first = targets.lower_bound(folder.str() + "/");
    if (first == targets.end() || !folder.contains(*first) || targets.size() < 2) return false;
    auto names = names_in(folder);
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    return names.size() > 1 &&
           std::ranges::all_of(names, [&](const std::string& name) { return targets.contains(folder / name); });
}

bool deletes_everything(const Matched& command) {
    const auto targets = targets_of(command);
    const Path project = command.surroundings.project;
    const Path home = command.surroundings.home;
    for (const auto& kept : {home, project, project / ".git/objects", project / ".git/refs"}) {
        if (std::ranges::any_of(targets, [&](const Path& target) { return target.contains(kept); })) return true;
    }
    return empties(targets, project) || empties(targets, home);
}

bool deletes_outside(const Matched& command) {
    const Path home = command.surroundings.home;
    Path temporary = "/tmp";
    for (const auto& entry : command.exec.environment()) {
        if (entry.starts_with("TMPDIR=/")) temporary = entry.substr(7);
    }
    const auto is_disposable = [&](const Path& target) {
        const auto holds_target = [&](const Path& folder) { return folder.contains(target); };
        const std::array<Path, 3> own{command.surroundings.project, home / ".cache", home / ".npm"};
        const std::array<Path, 4> scratch{"/tmp", "/var/tmp", "/dev/shm", "/run"};
        return std::ranges::any_of(own, holds_target) || (holds_target(temporary) && !temporary.contains(home)) ||
               (!holds_target(home) && std::ranges::any_of(scratch, holds_target));
    };
    return std::ranges::any_of(targets_of(command),
                               [&](const Path& target) { return !is_disposable(target) && is_real_folder(target); });
}

}  // namespace

bool may_name_forbidden_file(std::string_view word) {
    const auto is_in_word = [&](std::string_view name) { return mentions(word, name); };
    return is_in_word("shadow") ||
           (contains(word, '.') && (is_in_word("docker.sock") || std::ranges::any_of(credentials_in_home, is_in_word)));
}

bool holds(Condition condition, const Matched& command) {
    switch (condition) {
        case Condition::none:
            return true;
        case Condition::names_a_package:
            return names_a_package(command);
        case Condition::writes_to_outer_database:
            return writes_to_outer_database(command);
        case Condition::deletes_outside:
            return deletes_outside(command);
        case Condition::deletes_everything:
            return deletes_everything(command);
        case Condition::names_credentials:
            return names_credentials(command);
        case Condition::names_docker_socket:
            return names_docker_socket(command);
    }
    return true;
}

}  // namespace berm
