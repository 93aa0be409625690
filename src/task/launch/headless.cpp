#include "task/launch/headless.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "protocol/terminal_messages.hpp"
#include "task/launch/report_reader.hpp"
#include "task/store/output_log.hpp"

namespace berm {
namespace {

// Enough for a model with a small context to read.
constexpr std::size_t longest_tail = 12'000;
constexpr std::size_t longest_line = 1000;

class Tail {
public:
    explicit Tail(const LineHandler& on_line) : on_line_(on_line) {}

    void feed(std::string_view bytes) {
        while (!bytes.empty()) {
            const auto [piece, rest] = cut(bytes, '\n');
            line_ += piece.substr(0, longest_line - line_.size());
            if (piece.size() < bytes.size()) end_line();
            bytes = rest;
        }
    }

    std::string take() {
        if (!line_.empty()) end_line();
        std::string text;
        for (const auto& line : lines_) text += line + "\n";
        return text;
    }

private:
    void end_line() {
        const auto& line = lines_.emplace_back(as_plain_text(std::exchange(line_, {})));
        if (on_line_) on_line_(line);
        for (size_ += line.size() + 1; size_ > longest_tail; lines_.pop_front()) size_ -= lines_.front().size() + 1;
    }

    const LineHandler& on_line_;
    std::string line_;
    std::deque<std::string> lines_;
    std::size_t size_ = 0;
};

}  // namespace

Result<Collected> collect(Launched launched, const LineHandler& on_line, ReportReader* reports) {
    Loop loop;
    protocol::SupervisorLink supervisor(std::move(launched.supervisor));
    Tail tail(on_line);
    std::optional<protocol::Finished> finished;
    bool interrupted = false;
    const auto signals = TRY(loop.on_signals({SIGINT, SIGTERM}, [&](int /*signal*/) {
        interrupted = true;
        supervisor.send(protocol::Stop{SIGTERM});
    }));
    supervisor.serve(loop, [&](protocol::FromSupervisor& message) -> Result<> {
        if (const auto* data = std::get_if<protocol::Data>(&message)) {
            tail.feed(data->bytes);
            if (reports != nullptr) reports->take_output(data->bytes);
            supervisor.send(protocol::Credit{data->stream, static_cast<std::uint32_t>(data->bytes.size())});
        } else if (const auto* piece = std::get_if<protocol::ReportPiece>(&message)) {
            if (reports != nullptr) reports->take(*piece);
        } else if (auto* last_word = std::get_if<protocol::Finished>(&message)) {
            finished = std::move(*last_word);
        } else if (std::holds_alternative<protocol::Failed>(message)) {
            return protocol::unexpected(message);
        }
        return {};
    });
    while (!finished && !supervisor.closed()) loop.turn();
    await_supervisor(launched.process);
    if (!finished) return Failure(*supervisor.closed());
    const bool stopped = finished->stopped || interrupted;
    return Collected{finished->status, stopped, tail.take(), std::move(finished->summary),
                     reports != nullptr && !stopped ? reports->read() : TestReport{}};
}

void await_supervisor(pid_t supervisor) {
    TEMP_FAILURE_RETRY(waitpid(supervisor, nullptr, 0));
}

}  // namespace berm
