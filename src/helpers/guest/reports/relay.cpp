#include "helpers/guest/reports/relay.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "base/files.hpp"
#include "base/loop.hpp"
#include "base/process.hpp"

namespace berm::guest {
namespace {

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

}  // namespace

Result<int> run_filtered(const Strings& command, const LineFilter& filter) {
    Loop loop;
    pid_t child = 0;
    std::optional<int> status;
    const auto signals = TRY(loop.on_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT}, [&](int signal) {
        if (signal != SIGCHLD && !status) kill(child, signal);
        if (int ended = 0; !status && waitpid(child, &ended, WNOHANG) == child) status = shell_status(ended);
    }));
    auto output = TRY(make_pipe());
    // One pipe keeps the order of the two.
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

}  // namespace berm::guest
