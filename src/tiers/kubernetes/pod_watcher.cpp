#include "tiers/kubernetes/pod_watcher.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tiers/kubernetes/checkpoints.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "tiers/kubernetes/pod_status.hpp"
#include "transfer/resumable_stream.hpp"

namespace berm::kubernetes {
namespace {

constexpr int failures_worth_telling = 3;
constexpr Duration first_pause{200};
constexpr Duration longest_retry_pause = std::chrono::seconds(10);

class Watch {
public:
    Watch(const PodNote& note, const Settings& settings, Fd stream)
        : note_(note), settings_(settings), resumable_(loop_, std::move(stream)) {}

    Result<> run(const Fd& report) {
        if (note_.keeps_work) timer_ = loop_.after(settings_.checkpoint, [this] { start_checkpoint(); });
        const auto carried = carry_stream();
        timer_.reset();
        checkpoint_.reset();
        resumable_.end_delivery();
        if (returns_ > 0)
            add_notice(note_.state,
                       fmt::format("the connection to the pod was picked up again {}", count_of(returns_, "time")));
        // The supervisor asks why, or says nothing more.
        if (!read_some(report.get()).value_or("").empty())
            best_effort(write_all(report.get(), inert(carried ? why_pod_ended() : "the connection was lost") + "\n"));
        TRY(carried);
        lost_at_ = Clock::now();
        while (true) {
            auto collected = collect_pod(note_);
            // With no supervisor, whoever comes for the work should not have to wait.
            if (collected || getppid() != supervisor_ || !pause_for_retry([] { return true; })) return collected;
        }
    }

private:
    [[nodiscard]] bool is_flowing() const { return !resumable_.local_has_ended() && !resumable_.remote_has_ended(); }

    // The kubelet takes a moment to report a container's end.
    [[nodiscard]] std::string why_pod_ended() const {
        for (int tries = 0; tries < 10; ++tries, poll(nullptr, 0, 300)) {
            const auto status = PodStatus::of(note_.cluster, note_.name());
            if (!status) break;
            if (!status->reason.empty()) return "the cluster ended the pod: " + status->reason;
        }
        return "";
    }

    // False once patience has run out.
    bool pause_for_retry(const std::function<bool()>& is_still_wanted) {
        const auto waited = std::chrono::duration_cast<Duration>(Clock::now() - lost_at_);
        if (waited > settings_.pod_timeout) return false;
        loop_.turn_while(is_still_wanted, std::clamp(waited / 4, first_pause, longest_retry_pause));
        return true;
    }

    Result<> carry_stream() {
        for (bool has_joined = false; is_flowing();) {
            auto visit = TRY(note_.cluster.visit(note_.name(), sidecar_container, sidecar_command("attach")));
            resumable_.attach(std::move(visit.stream));
            while (resumable_.is_attached() && is_flowing()) loop_.turn();
            if (resumable_.has_joined()) {
                returns_ += std::exchange(has_joined, true) ? 1 : 0;
                lost_at_ = Clock::now();
            }
            if (!is_flowing()) break;
            visit.kubectl.kill();
            const auto status = PodStatus::of(note_.cluster, note_.name());
            if (status && !status->sidecar_runs) break;
            if (!pause_for_retry([this] { return is_flowing(); }))
                return fail("the pod was out of reach for {} (--pod-timeout): {}", describe(settings_.pod_timeout),
                            status ? visit.log.explain({"", EPIPE}).message : status.error().message);
        }
        return {};
    }

    // In a child, so that the stream keeps moving.
    void start_checkpoint() {
        timer_->due = Clock::now() + settings_.checkpoint;
        int status = 0;
        if (checkpoint_ && waitpid(checkpoint_->pid(), &status, WNOHANG) == 0) return;
        failures_ = status == 0 ? 0 : failures_ + 1;
        if (checkpoint_) checkpoint_->release();
        checkpoint_.reset();
        auto child = Child::fork([this] {
            close_all_except({});
            const auto taken = take_checkpoint(note_, Moment::running);
            if (!taken && failures_ + 1 == failures_worth_telling)
                add_notice(note_.state, "checkpoints failed for a while: " + taken.error().message);
            return taken ? 0 : 1;
        });
        if (child) checkpoint_.emplace(std::move(*child));
    }

    const PodNote& note_;
    const Settings& settings_;
    pid_t supervisor_ = getppid();
    Loop loop_;
    transfer::ResumableStream resumable_;
    Loop::Watch timer_;
    std::optional<Child> checkpoint_;
    Clock::time_point lost_at_ = Clock::now();
    std::uint64_t returns_ = 0;
    int failures_ = 0;  // of checkpoints, in a row
};

}  // namespace

Result<PodWatcher> PodWatcher::start(const PodNote& note, const Fd& lock, const Settings& settings, Fd stream) {
    auto report = TRY(make_socket_pair());
    auto process = TRY(Child::fork([&] {
        // The supervisor acts on these signals, and needs the pod to do so.
        for (const int number : {SIGTERM, SIGINT, SIGHUP}) best_effort(std::signal(number, SIG_IGN));
        close_all_except({stream.get(), lock.get(), report.second.get()});
        const auto watched = Watch(note, settings, std::move(stream)).run(report.second);
        if (!watched) best_effort(write_all(report.second.get(), watched.error().message.substr(0, 4000)));
        return watched ? 0 : 1;
    }));
    return PodWatcher(std::move(process), std::move(report.first));
}

std::string PodWatcher::why_stream_ended() {
    best_effort(write_all(report_.get(), "?"));
    std::string line;
    for (std::string piece; !line.ends_with('\n') && !(piece = read_some(report_.get()).value_or("")).empty();)
        line += piece;
    return std::string(trim(line));
}

Result<> PodWatcher::await_end() {
    shutdown(report_.get(), SHUT_WR);
    const auto said = read_all(report_.get()).value_or("");
    if (process_.wait() == 0) return {};
    return fail("{}", said.empty() ? "the process that looked after the pod was killed" : said);
}

}  // namespace berm::kubernetes
