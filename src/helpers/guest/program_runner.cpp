#include "helpers/guest/guest.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"
#include "boundary/sandbox/guest_confinement.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

class ProgramRunner {
public:
    explicit ProgramRunner(RunnerLink::Peer& host) : host_(host) {}

    void run() {
        host_.serve(loop_, [this](ToRunner& message) -> Result<> {
            const auto* request = std::get_if<RunProgram>(&message);
            if (request == nullptr) {
                kill(-1, SIGKILL);
            } else if (auto started = start(*request); !started) {
                output_tail_ = started.error().message;
                report_end(127);
            }
            return {};
        });
        while (!host_.closed()) loop_.turn();
        // A machine sees its stream close, and writes its work out.
        loop_.turn_while([this] { return program_ && is_monitor_; }, machine_grace);
    }

private:
    Result<> start(const RunProgram& request) {
        is_monitor_ = request.is_monitor;
        output_tail_.clear();
        std::vector<Fd> passed;
        if (!request.socket.empty()) {
            const Path path = request.socket;
            listener_ = TRY(listen_in(TRY(open_file(path.parent(), O_PATH | O_DIRECTORY)), path.name()));
            dialled_ = loop_.watch(listener_.get(), POLLIN, [this] { hand_over_stream(); });
        } else if (is_monitor_) {
            // A share holds a descriptor for each file that the machine has open.
            raise_descriptor_limit();
            passed.push_back(TRY(socket_to_host()));
            if (request.has_control) passed.push_back(TRY(socket_to_host()));
            if (!request.input.empty()) passed.push_back(TRY(open_file(request.input, O_RDONLY)));
        }
        std::vector<int> numbers(passed.size());
        std::ranges::transform(passed, numbers.begin(), &Fd::get);
        const auto null = TRY(open_file("/dev/null", O_RDONLY));
        auto pipe = TRY(make_pipe());
        TRY(set_nonblocking(pipe.reader));
        program_.emplace(TRY(Child::spawn({request.command, {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, "/"}, null.get(),
                                          pipe.writer.get(), pipe.writer.get(), numbers)));
        output_ = std::move(pipe.reader);
        writing_ = loop_.watch(output_.get(), POLLIN, [this] { take_output(); });
        handle_ = TRY(own(syscall(SYS_pidfd_open, program_->pid(), 0), "watch a program"));
        ending_ = loop_.watch(handle_.get(), POLLIN, [this] {
            take_output();
            report_end(program_ ? program_->wait() : 0);
        });
        return {};
    }

    Result<Fd> socket_to_host() const {
        auto ends = TRY(make_socket_pair());
        TRY(send_descriptor(stream_socket_, ends.first));
        return std::move(ends.second);
    }

    void hand_over_stream() {
        const auto stream = accept_connection(listener_);
        if (!stream || !send_descriptor(stream_socket_, *stream)) return;
        dialled_.reset();
        listener_.close();
    }

    void take_output() {
        constexpr std::size_t longest_tail = 8192;
        const auto bytes = read_some(output_.get());
        if (bytes && bytes->empty()) writing_.reset();
        output_tail_ += bytes.value_or("");
        output_tail_.erase(0, output_tail_.size() - std::min(output_tail_.size(), longest_tail));
    }

    void report_end(int status) {
        // The host may be waiting on that socket for a stream.
        if (is_monitor_) stream_socket_.close();
        program_.reset();
        writing_.reset();
        ending_.reset();
        host_.send(ProgramEnded{static_cast<std::uint8_t>(status), output_tail_});
    }

    RunnerLink::Peer& host_;
    Loop loop_;
    Fd stream_socket_{STDOUT_FILENO};
    std::optional<Child> program_;
    bool is_monitor_ = false;
    std::string output_tail_;
    Fd listener_, output_, handle_;
    Loop::Watch dialled_, writing_, ending_;
};

}  // namespace

Result<> run_programs(RunnerLink::Peer& host) {
    const auto settings = TRY(host.expect<Configure>(for_ever));
    TRY(confine::lower_limit(RLIMIT_NPROC, settings.most_processes));
    TRY(confine::lower_limit(RLIMIT_FSIZE, settings.largest_file));
    host.send(TRY(confine::confine_self(settings)));
    ProgramRunner(host).run();
    return {};
}

}  // namespace berm::guest
