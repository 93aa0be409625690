#include <set>

#include "base/files.hpp"
#include "command_rules/conditions.hpp"

namespace berm {
namespace {

// With any other option, find deletes only what it selects.
constexpr std::array unselective_find_options{"-delete", "-depth", "-mindepth", "-maxdepth", "-type", "-xdev",
                                              "-mount",  "-print", "-H",        "-L",        "-P"};

// Where each operand lands. What does not exist is left out.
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

}  // namespace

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

}  // namespace berm
