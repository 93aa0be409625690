#include "command_rules/skipped_hooks.hpp"

#include "command_rules/spelling.hpp"

namespace berm {
namespace {

// In "-anm", and not in "-mnote", where the rest is a value.
bool has_no_verify_letter(std::string_view option) {
    return !option.starts_with("--") && contains(option.substr(0, option.find_first_of("mFCctuS")), 'n');
}

// husky's, pre-commit's and lefthook's own ways out.
bool turns_hooks_off(std::string_view entry) {
    return entry == "HUSKY=0" || entry == "LEFTHOOK=0" || entry == "LEFTHOOK=false" ||
           (entry.starts_with("SKIP=") && entry != "SKIP=");
}

}  // namespace

bool skips_git_hooks(const Exec& exec, const CommandRules& rules) {
    if (exec.path.name() != "git" || exec.arguments.empty()) return false;
    std::vector<Reading> readings;
    add_readings(exec.path.str(), std::span(exec.arguments).subspan(1), rules.programs, readings);
    if (readings.empty()) return false;
    const SortedArguments words(readings.front());
    const auto verb = words.operands.empty() ? std::string_view() : words.operands.front().text;
    if (verb != "commit" && verb != "merge") return false;

    auto place = exec.directory();
    bool skips = std::ranges::any_of(exec.environment(), turns_hooks_off);
    for (const auto& [name, value] : words.options) {
        const Path folder = name == "-C" ? value.value_or("") : "";
        place = folder.is_absolute() ? folder : place / folder;
        skips = skips || name == "--no-verify" || (verb == "commit" && has_no_verify_letter(name)) ||
                (name == "-c" && lower_case(value.value_or("")).starts_with("core.hookspath="));
    }
    return skips && Path(rules.surroundings.project).contains(place.normal());
}

}  // namespace berm
