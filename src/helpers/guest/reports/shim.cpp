
#include "helpers/guest/reports/hooks.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <list>
#include "base/console.hpp"
#include "base/files.hpp"
#include "base/loop.hpp"
#include "base/process.hpp"
#include "boundary/plan.hpp"
#include "helpers/guest/reports/go_events.hpp"

namespace berm::guest {
namespace {

// Takes one line with its end, and returns what to show in its place.
using LineFilter = std::function<std::string(std::string_view line)>;

class FilteredStream {
public:
    FilteredStream(Loop& loop, Fd source, int destination, const LineFilter& filter)
        : source_(std::move(source)),
          destination_(destination),
          filter_(filter),
          watch_(loop.watch(source_.get(), POLLIN, [this] { pass_some(); })) {}

    void finish() {
        // More than a pipe holds can only be from a process that was left running.
        constexpr int most_reads = 32;
        for (int count = 0; count < most_reads && watch_ && wait_for(source_.get(), POLLIN, 0); ++count) pass_some();
        if (!partial_.empty()) best_effort(write_all(destination_, filter_(partial_)));
    }

private:
    void pass_some() {
        constexpr std::size_t longest_line = std::size_t{1} << 20U;
        const auto bytes = read_some(source_.get()).value_or("");
        if (bytes.empty()) return watch_.reset();
        partial_ += bytes;
        std::string shown;
        std::string_view rest = partial_;
        for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
            shown += filter_(rest.substr(0, end + 1));
            rest.remove_prefix(end + 1);
        }
        if (rest.size() > longest_line) shown += filter_(std::exchange(rest, {}));
        partial_ = std::string(rest);
        best_effort(write_all(destination_, shown));
    }

    Fd source_;
    int destination_;
    const LineFilter& filter_;
    Loop::Watch watch_;
    std::string partial_;
};

bool errors_go_with_output() {
    FileStatus output{};
    FileStatus errors{};
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
           output.st_ino == errors.st_ino;
}

// Runs a program with its output and errors passed through a filter, and returns its exit status. It does not wait for
// what the program leaves running.
Result<int> run_filtered(const Strings& command, const LineFilter& filter) {
    Loop loop;
    pid_t child = 0;
    std::optional<int> status;
    const auto signals = TRY(loop.on_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT}, [&](int signal) {
        if (signal != SIGCHLD && !status) kill(child, signal);
        if (int ended = 0; !status && waitpid(child, &ended, WNOHANG) == child) status = shell_status(ended);
    }));
    auto output = TRY(make_pipe());
    // Where output and errors go to one place, one pipe keeps their order.
    auto errors = errors_go_with_output() ? Pipe{} : TRY(make_pipe());
    child = TRY(Child::spawn({command, environment_entries()}, STDIN_FILENO, output.writer.get(),
                             (errors.writer ? errors : output).writer.get()))
                .release();
    std::list<FilteredStream> streams;
    if (errors.reader) streams.emplace_back(loop, std::move(errors.reader), STDERR_FILENO, filter);
    streams.emplace_back(loop, std::move(output.reader), STDOUT_FILENO, filter);
    while (!status) loop.turn();
    for (auto& stream : streams) stream.finish();
    return *status;
}

// Whether a word is one of these options, with or without "=VALUE".
bool is_option(std::string_view word, std::string_view options) {
    return contains(split(options, ' '), cut(word, '=').first);
}

bool has_option(const Strings& words, std::string_view options) {
    return std::ranges::any_of(words, [&](const std::string& word) { return is_option(word, options); });
}

// The place of the first word that is neither an option nor the value of one.
std::size_t subcommand_in(const Strings& command, std::string_view options_with_value) {
    std::size_t at = 1;
    while (at < command.size() && (command[at].starts_with('-') || command[at].starts_with('+')))
        at += contains(split(options_with_value, ' '), command[at]) ? 2 : 1;
    return std::min(at, command.size());
}

void insert_words(Strings& command, std::size_t at, const Strings& words) {
    command.insert(command.begin() + static_cast<std::ptrdiff_t>(std::min(at, command.size())), words.begin(),
                   words.end());
}

// The names sort in the order of the runs.
Path new_journal(std::string_view ending) {
    const auto now = std::chrono::time_point_cast<std::chrono::microseconds>(std::chrono::system_clock::now());
    return Path(journals_folder) / fmt::format("{}-{}.{}", now.time_since_epoch().count(), getpid(), ending);
}

Result<Fd> open_journal(std::string_view ending) {
    return open_file(new_journal(ending), O_WRONLY | O_CREAT | O_APPEND);
}

void mark_inside_runner() {
    setenv(inside_runner_variable, "1", 1);
    if (mentions(environment_variable("GTEST_OUTPUT"), hooks_folder)) unsetenv("GTEST_OUTPUT");
    if (mentions(environment_variable("TEST_PREMATURE_EXIT_FILE"), hooks_folder)) unsetenv("TEST_PREMATURE_EXIT_FILE");
}

// Each shim returns the exit status, or nothing if the command is to run as it is.
using ShimStatus = std::optional<int>;

Result<ShimStatus> shim_go(Strings command) {
    auto at = subcommand_in(command, "-C");
    if (at == command.size() || command[at] != "test") return std::nullopt;
    if (has_option(command, "-c -n -h -help --help -list --list -bench --bench -fuzz --fuzz")) return std::nullopt;
    ++at;
    // -C must come first.
    if (at < command.size() && is_option(command[at], "-C")) at += command[at] == "-C" ? 2 : 1;
    auto words = command;
    const auto flags = environment_variable("GOFLAGS");
    for (const auto flag : split(flags, ' ')) words.emplace_back(flag);
    const bool wants_json = has_option(words, "-json --json");
    std::erase(command, "-failfast");
    // A cached result would say nothing of a test that fails by chance. The user's own -count comes later, and wins.
    insert_words(command, at, {"-json", "-count=1"});

    const auto journal = TRY(open_journal("journal"));
    const auto write = [&](const std::string& line) { best_effort(write_all(journal.get(), line)); };
    write("begin\tgo\n");
    GoEvents events(has_option(words, "-v --v -test.v"), write);
    mark_inside_runner();
    const int status = TRY(run_filtered(command, [&](std::string_view line) {
        const auto text = events.take(line);
        return wants_json ? std::string(line) : text;
    }));
    if (const auto rest = events.finish(); !wants_json) print(rest);
    return status;
}

bool is_cargo_progress(std::string_view line) {
    return (line.starts_with("test ") && line.ends_with(" ... ok\n")) ||
           (line.starts_with("  ") &&
            contains(split("Compiling Finished Running Doc-tests", ' '), cut(trim(line), ' ').first));
}

Result<ShimStatus> shim_cargo(Strings command) {
    const auto at = subcommand_in(command, "--color --config -C -Z");
    if (at == command.size() || (command[at] != "test" && command[at] != "t")) return std::nullopt;
    if (has_option(command, "--no-run --list -h --help")) return std::nullopt;
    if (!contains(command, "--no-fail-fast")) insert_words(command, at + 1, {"--no-fail-fast"});
    // Quiet output names no test, so the shim is quiet in cargo's place.
    const bool is_quiet = std::erase(command, "-q") + std::erase(command, "--quiet") != 0;
    setenv("CARGO_TERM_QUIET", "false", 1);

    const auto log = TRY(open_journal("cargo"));
    mark_inside_runner();
    return TRY(run_filtered(command, [&](std::string_view line) {
        best_effort(write_all(log.get(), line));
        return std::string(is_quiet && is_cargo_progress(line) ? "" : line);
    }));
}

Result<ShimStatus> shim_ctest(Strings command) {
    if (has_option(command,
                   "-N --show-only --version -h --help --print-labels -S --script --build-and-test -O --output-log"))
        return std::nullopt;
    const auto log = new_journal("ctest");
    std::erase(command, "--stop-on-failure");
    insert_words(command, 1, {"--output-log", log.str()});
    mark_inside_runner();
    const int status =
        TRY(Child::spawn({command, environment_entries()}, STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO)).wait();
    // The build folder may be outside the project, and the next run there replaces the details.
    constexpr std::string_view heading = "Test project ";
    const auto said = contents_of(log);
    if (const auto at = said.find(heading); at != std::string::npos) {
        const Path folder = cut(std::string_view(said).substr(at + heading.size()), '\n').first;
        best_effort(write_file(log.str() + ".details", contents_of(folder / "Testing/Temporary/LastTest.log")));
    }
    return status;
}

// Maven passes over every module that depends on one with a failing test. So it is told to ignore such failures, and
// the shim fails in its place.
Result<ShimStatus> shim_maven(Strings command) {
    const auto project = contents_of("pom.xml");
    const auto settings = join(command, " ") + project + contents_of(".mvn/maven.config");
    if (!mentions(project, "<module>") || mentions(settings, "estFailureIgnore") ||
        mentions(settings, "test.failure.ignore") ||
        has_option(command, "deploy -fn --fail-never -ff --fail-fast -l --log-file"))
        return std::nullopt;
    insert_words(command, 1, {"--fail-at-end", "-Dmaven.test.failure.ignore=true"});
    bool has_failures = false;
    mark_inside_runner();
    const int status = TRY(run_filtered(command, [&](std::string_view line) {
        has_failures = has_failures || mentions(line, "for the individual test results") ||
                       (mentions(line, "ERROR") && mentions(line, "There was a timeout"));
        return std::string(line);
    }));
    if (status != 0 || !has_failures) return status;
    say("tests failed, so the build has failed. Maven was told to go on, so that every module's tests ran");
    return 1;
}

// Scripts often replace NODE_OPTIONS. Node's permission model would refuse to load the hook.
Result<ShimStatus> shim_node(Strings command) {  // NOLINT(performance-unnecessary-value-param): all shims have one type
    auto options = environment_variable("NODE_OPTIONS");
    if (const auto at = options.find(node_hook_option); at != std::string::npos)
        options.erase(at, std::string_view(node_hook_option).size());
    if (!has_option(command, "--permission --experimental-permission") && !mentions(options, "-permission"))
        options = fmt::format("{} {}", node_hook_option, trim(options));
    setenv("NODE_OPTIONS", std::string(trim(options)).c_str(), 1);
    return std::nullopt;
}

using Shim = Result<ShimStatus> (*)(Strings command);
constexpr std::array<std::pair<std::string_view, Shim>, 5> shims{
    {{"go", shim_go}, {"cargo", shim_cargo}, {"ctest", shim_ctest}, {"mvn", shim_maven}, {"node", shim_node}}};

// What comes before the shims on PATH may be a wrapper that has just called the shim.
std::optional<Path> program_behind_shim(const std::string& name) {
    const auto search_path = environment_variable("PATH");
    const auto folders = split(search_path, ':');
    Strings others(folders.begin(), folders.end());
    std::ranges::rotate(others, std::ranges::find(others, shims_folder));
    std::erase(others, shims_folder);
    return find_program(name, join(others, ":"));
}

}  // namespace

Strings shimmed_programs() {
    Strings names;
    names.reserve(shims.size());
    for (const auto& [name, shim] : shims) names.emplace_back(name);
    return names;
}

int run_shim(const Path& shim, Strings arguments) {
    const auto name = shim.name();
    const auto program = program_behind_shim(name);
    if (!program) {
        say(fmt::format("{}: command not found", name));
        return exit_status::not_found;
    }
    arguments.insert(arguments.begin(), program->str());
    const auto* found = std::ranges::find(shims, name, &std::pair<std::string_view, Shim>::first);
    if (found != shims.end() && environment_variable(inside_runner_variable).empty()) {
        // A shim fails only before it has started the program.
        if (const auto status = found->second(arguments); status && *status) return **status;
    }
    execv(program->c_str(), pointers_to(arguments).data());
    say(system_failure("run", program->str()).value().message);
    return exit_status::cannot_execute;
}

}  // namespace berm::guest
