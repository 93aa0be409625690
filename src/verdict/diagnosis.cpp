#include "verdict/diagnosis.hpp"

#include "task/launch/shell_line.hpp"

namespace berm {
namespace {

constexpr auto no_runner_signs = std::to_array<std::string_view>({"] Error 127",
                                                                  "] Error 126",
                                                                  ".: cannot open ",
                                                                  "/activate: No such file",
                                                                  "Missing script:",
                                                                  "no test specified",
                                                                  "could not determine executable to run",
                                                                  "Failed to spawn:",
                                                                  "No rule to make target 'test'",
                                                                  "No rule to make target 'check'",
                                                                  "No targets specified and no makefile found",
                                                                  "Command not found:",
                                                                  "ERR_PNPM_NO_SCRIPT",
                                                                  "can't open file",
                                                                  "no such command:",
                                                                  "Could not read package.json",
                                                                  "requireStack: []",
                                                                  "Couldn't find the node_modules state file",
                                                                  "The JAVA_HOME environment variable is not defined",
                                                                  "has not been downloaded from it before",
                                                                  "available for offline mode",
                                                                  "but --offline was specified"});

constexpr auto network_signs = std::to_array<std::string_view>(
    {"it is not an allowed host", "Network is unreachable", "network is unreachable", "ENETUNREACH", "ENOTFOUND",
     "EAI_AGAIN", "Temporary failure in name resolution", "Name or service not known", "Could not resolve host",
     "no such host", "UnknownHostException"});

constexpr auto coverage_signs = std::to_array<std::string_view>(
    {"does not meet global threshold", "does not meet threshold", "coverage threshold for", "Required test coverage of",
     "Coverage failure: total of", "Coverage checks have not been met"});

bool has_sign(std::string_view text, std::span<const std::string_view> signs) {
    return std::ranges::any_of(signs, [&](std::string_view sign) { return mentions(text, sign); });
}

// `python -m pytest` says so with the interpreter's name. A failed import has quotes, and may be the job.
bool lacks_python_module(std::string_view line) {
    const auto [program, rest] = cut(line, ':');
    return Path(program).name().starts_with("python") && rest.starts_with(" No module named ");
}

bool runs_tests(std::string_view simple_command) {
    return std::ranges::any_of(words_of_command(std::string(simple_command)), [](const Path& word) {
        const auto name = word.name();
        return name.ends_with("test") || name.starts_with("test:") ||
               contains(split("check verify tests tox nox jest mocha tape rspec", ' '), name);
    });
}

}  // namespace

std::optional<std::string> sign_of_no_runner(const SuiteRun& run) {
    if (run.status == 0 || !run.report.tests.empty()) return std::nullopt;
    for (const auto line : split(run.output, '\n')) {
        if (has_sign(line, no_runner_signs) || lacks_python_module(line)) return std::string(trim(line));
    }
    return std::nullopt;
}

bool shows_need_of_network(const SuiteRun& run) {
    return has_sign(run.output, network_signs) || has_sign(join(run.notices, "\n"), network_signs);
}

bool fails_on_coverage(const SuiteRun& run) {
    return run.has_report() && has_sign(run.output, coverage_signs);
}

bool may_stop_at_tests(std::string_view command) {
    const auto last = command.rfind("&&");
    return last != std::string_view::npos && (runs_tests(command.substr(0, last)) || !runs_tests(command.substr(last)));
}

}  // namespace berm
