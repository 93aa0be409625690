#include "command_rules/judge.hpp"

#include "command_rules/conditions.hpp"

namespace berm {
namespace {

struct Readings {
    std::vector<Reading> all;
    std::size_t genuine = 0;  // the rest go by the name that the caller chose to give the program
};

Readings readings_of(const Exec& exec, const std::vector<ProgramSyntax>& programs) {
    const auto arguments = std::span(exec.arguments).subspan(exec.arguments.empty() ? 0 : 1);
    Readings readings;
    add_readings(exec.path.str(), arguments, programs, readings.all);
    if (!exec.target.empty()) add_readings(exec.target.str(), arguments, programs, readings.all);
    readings.genuine = readings.all.size();
    // One program may be many, as busybox is.
    if (!exec.arguments.empty() && Path(exec.arguments.front()).name() != exec.path.name())
        add_readings(exec.arguments.front(), arguments, programs, readings.all);
    return readings;
}

bool matches(const CommandRule& rule, std::string_view pattern, const Reading& reading, const Exec& exec,
             const Surroundings& surroundings) {
    if (rule.when == Condition::none && rule.answer == Answer::allow && pattern == reading.program) return true;
    const auto rest =
        match_pattern(pattern, reading, rule.answer == Answer::allow ? Doubt::does_not_match : Doubt::matches);
    if (!rest || !holds(rule.when, {exec, reading, *rest, surroundings})) return false;
    if (rule.source.empty() && rule.answer != Answer::allow && rule.when != Condition::deletes_everything) {
        if (rule.name == "system-package" && exec.path == sudo_of_start_commands) return false;
        // Asking for help changes nothing, and a project's scripts/docker is not Docker.
        const auto& words = reading.arguments;
        if (contains(words, "--help") || contains(words, "-help") ||
            (words.size() == 1 && words.front() == "--version"))
            return false;
        if (rule.answer == Answer::never && rule.when == Condition::none && (reading.has_suffix || reading.is_relative))
            return false;
    }
    return std::ranges::none_of(rule.unless, [&](const std::string& exempt) {
        return match_pattern(exempt, reading, Doubt::does_not_match).has_value();
    });
}

}  // namespace

std::string Exec::str() const {
    constexpr std::size_t longest = 2000;
    Strings words{path.name()};
    if (!arguments.empty()) words.insert(words.end(), arguments.begin() + 1, arguments.end());
    auto text = shell_words(words);
    if (text.size() <= longest) return text;
    // With a hash, since a refusal is remembered by this text.
    constexpr std::size_t tail = 400;
    return fmt::format("{} ... {} more bytes ({:08x}) ... {}", text.substr(0, longest - tail), text.size() - longest,
                       static_cast<std::uint32_t>(std::hash<std::string>()(text)), text.substr(text.size() - tail));
}

std::string Ruling::why() const {
    return rule != nullptr ? rule->why : "it is not a listed command";
}

std::string Ruling::instead() const {
    return rule != nullptr ? rule->instead : "Use a listed one, or ask the user to add it to commands.allow";
}

const std::vector<Judge::Candidate>& Judge::candidates_for(const std::string& program) {
    constexpr std::size_t most_programs = 1024;
    if (const auto known = candidates_.find(program); known != candidates_.end()) return known->second;
    if (candidates_.size() == most_programs) candidates_.clear();
    auto& found = candidates_[program];
    for (const auto& rule : rules_.rules) {
        for (const auto line : split(rule.commands, '\n')) {
            const auto pattern = trim(line);
            if (is_about(pattern, program)) found.push_back({&rule, pattern});
        }
    }
    return found;
}

Ruling Judge::judge(const Exec& exec, const std::function<bool(const std::string&)>& is_approved) {
    const auto readings = readings_of(exec, rules_.programs);
    Ruling ruling;
    Strings covers;
    bool listed = false;
    bool listed_by_trusted = false;
    bool words_matter = rules_.unlisted != Answer::allow || rules_.unlisted_by_trusted != Answer::allow;
    for (std::size_t index = 0; index < readings.all.size(); ++index) {
        const auto& reading = readings.all[index];
        words_matter = words_matter || reading.syntax != nullptr;
        for (const auto& [rule, pattern] : candidates_for(reading.program)) {
            const bool is_about_files =
                rule->when == Condition::names_credentials || rule->when == Condition::names_docker_socket;
            words_matter = words_matter || !rule->covers.empty() || (rule->answer != Answer::allow && !is_about_files);
            // A project's test.py is not `test`.
            if (rule->answer == Answer::allow &&
                (index >= readings.genuine || (reading.has_suffix && rule->source.empty())))
                continue;
            if (!matches(*rule, pattern, reading, exec, rules_.surroundings)) continue;
            listed = true;
            listed_by_trusted = listed_by_trusted || rule->trusted;
            if (!rule->covers.empty()) covers.push_back(rule->covers);
            if (rule->answer == Answer::ask && is_approved(rule->name)) continue;
            if (ruling.rule == nullptr || rule->answer > ruling.answer)
                ruling = {rule->answer, rule, std::string(pattern), {rule->name}};
        }
    }

    const auto for_listed = listed_by_trusted ? Answer::allow : rules_.unlisted_by_trusted;
    if (const auto floor = listed ? for_listed : rules_.unlisted; floor > ruling.answer) {
        Ruling unlisted{.answer = floor, .pattern = readings.all.front().program};
        bool approved = false;
        for (const auto& reading : std::span(readings.all).first(readings.genuine)) {
            unlisted.topics.push_back("program " + reading.program);
            approved = is_approved(unlisted.topics.back()) || approved;
        }
        if (!approved) ruling = std::move(unlisted);
    }
    ruling.covers = std::move(covers);
    ruling.is_always_allowed = !words_matter;
    return ruling;
}

}  // namespace berm
