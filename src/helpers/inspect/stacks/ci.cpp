#include "helpers/inspect/stacks/ci.hpp"

#include "helpers/inspect/stacks/words.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_workflows = 40;
constexpr std::size_t most_ci_commands = 5'000;
constexpr std::size_t most_command_words = 200;
constexpr std::string_view other_purposes =
    "release publish deploy docs doc documentation pages lint linting format fmt style clippy typing mypy bench "
    "benchmark benchmarks codspeed fuzz fuzzing cifuzz nightly miri codeql downstream e2e browser wasm windows macos "
    "cross wheels";

// The shell text of a line of YAML; empty for a key that holds none.
std::string_view script_part(std::string_view line) {
    if (line.starts_with("- ")) line = trim(line.substr(2));
    if (const auto first = cut(line, ' ').first; first.ends_with(':')) {
        if (!is_one_of(first, "run: script: command: cmd: install:")) return {};
        line = trim(line.substr(first.size()));
    }
    const bool is_quoted = line.size() > 1 && (line.front() == '"' || line.front() == '\'') &&
                           line.find(line.front(), 1) == line.size() - 1;
    return is_quoted ? line.substr(1, line.size() - 2) : line;
}

}  // namespace

std::vector<Command> commands_in(std::string_view script) {
    std::vector<Command> commands(1);
    std::string word;
    const auto end_word = [&] {
        if (!word.empty() && commands.back().size() < most_command_words) commands.back().push_back(word);
        word.clear();
    };
    char quote = 0;
    for (std::size_t at = 0; at < script.size() && commands.size() < most_ci_commands; ++at) {
        const char letter = script[at];
        const auto rest = script.substr(at);
        if (rest.starts_with("\\\n")) {
            ++at;
        } else if (rest.starts_with("${{")) {
            word += '$';
            at += std::min(rest.find_first_of("}\n"), rest.size()) - 1;
        } else if (letter == '\n' || (quote == 0 && contains(std::string_view(";&|"), letter))) {
            end_word();
            quote = 0;
            if (!commands.back().empty()) commands.emplace_back();
        } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
            quote = quote == 0 ? letter : '\0';
        } else if (quote == 0 && letter == '#' && word.empty()) {
            at += std::min(rest.find('\n'), rest.size()) - 1;
        } else if (quote == 0 && (letter == ' ' || letter == '\t')) {
            end_word();
        } else {
            word += letter;
        }
    }
    end_word();
    if (commands.back().empty()) commands.pop_back();
    return commands;
}

std::vector<CiJob> jobs_in(std::string_view workflow) {
    std::vector<std::pair<std::string, std::string>> scripts(1);
    bool is_in_jobs = false;
    std::size_t job_indent = 0;
    std::size_t folded_indent = 0;  // of a "run: >", whose lines are one command
    for (const auto raw : split(workflow, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || line.starts_with('#')) continue;
        const auto indent = raw.find_first_not_of(' ');
        if (folded_indent != 0 && indent > folded_indent) {
            scripts.back().second.append(" ").append(line);
            continue;
        }
        if (indent == 0) is_in_jobs = line.starts_with("jobs:");
        if (is_in_jobs && job_indent == 0) job_indent = indent;
        if (is_in_jobs && indent != 0 && indent == job_indent) scripts.emplace_back(cut(line, ':').first, "");
        const auto part = script_part(line);
        folded_indent = is_one_of(part, "> >-") ? raw.find_first_not_of(" -") : 0;
        scripts.back().second.append("\n").append(folded_indent == 0 ? part : "");
    }
    std::vector<CiJob> jobs;
    for (const auto& [name, script] : scripts) {
        if (auto commands = commands_in(script); !commands.empty()) jobs.push_back({name, std::move(commands)});
    }
    return jobs;
}

std::vector<CiJob> ci_jobs(const ProjectFiles& files) {
    std::vector<Path> paths;
    for (const auto& name : files.names(".github/workflows")) {
        const bool is_for_tests = has_word(name, "ci test tests") || !has_word(name, other_purposes);
        if (is_for_tests && has_word(name, "yml yaml") && paths.size() < most_workflows)
            paths.push_back(Path(".github/workflows") / name);
    }
    append(paths, {".gitlab-ci.yml", ".circleci/config.yml", "azure-pipelines.yml"});
    if (!files.has_folder(".github/workflows")) paths.emplace_back(".travis.yml");
    std::vector<CiJob> jobs;
    std::size_t count = 0;
    for (const auto& path : paths) {
        for (auto& job : jobs_in(files.head(path))) {
            count += job.commands.size();
            if (count > most_ci_commands) return jobs;
            const bool also_tests = has_word(job.name, "and") && has_word(job.name, "test tests");
            if (also_tests || !has_word(job.name, other_purposes)) jobs.push_back(std::move(job));
        }
    }
    return jobs;
}

std::vector<Command> commands_with(const std::vector<CiJob>& jobs, std::string_view words) {
    const auto wanted = split(words, ' ');
    std::vector<Command> found;
    for (const auto& job : jobs) {
        for (const auto& command : job.commands) {
            if (std::ranges::all_of(wanted, [&](std::string_view word) { return contains(command, word); }))
                found.push_back(command);
        }
    }
    return found;
}

Strings option_values(const Command& command, std::string_view options) {
    Strings values;
    for (std::size_t at = 0; at < command.size(); ++at) {
        const auto [name, value] = cut(command[at], '=');
        if (!is_one_of(name, options)) continue;
        if (!value.empty()) {
            values.emplace_back(value);
        } else if (at + 1 < command.size()) {
            values.push_back(command[at + 1]);
        }
    }
    return values;
}

}  // namespace berm::stacks
