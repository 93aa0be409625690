#include "laptop/channel.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "remote/greeting.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

constexpr std::size_t most_before_greeting = 64 * 1024;
constexpr std::size_t most_in_inbox = 16;
constexpr Duration moment = std::chrono::seconds(1);

}  // namespace

Channel::Channel(std::string rig, Connection connection)
    : rig_(std::move(rig)),
      greeting_(duplicate(connection.output.get()).value_or(Fd())),
      link_(std::move(connection.output), std::move(connection.input)),
      errors_(std::move(connection.errors)),
      relay_(std::move(connection.relay)),
      error_lines_('\n', [this](std::string_view line) {
          if (trim(line).empty()) return;
          errors_timer_ ? void(early_errors_.emplace_back(trim(line)))
                        : terminal_.tell(fmt::format("{}: {}", rig_, trim(line)));
      }) {}

Channel::~Channel() {
    relay_.release();  // it ends ssh gently, which the user need not wait for
}

Result<> Channel::open(bool runs_sandboxes) {
    signals_ = TRY(loop_.on_signals({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT, SIGWINCH},
                                    [this](int signal) { take_signal(signal); }));
    link_.serve(loop_, [this](FromRig& message) { return take(message); });
    link_.stream()->set_paused(true);
    greeting_watch_ = loop_.watch(greeting_.get(), POLLIN, [this] { read_greeting(); });
    errors_watch_ = loop_.watch(errors_.get(), POLLIN, [this] { read_errors(); });
    // ssh may be waiting for the user to do what it has printed.
    errors_timer_ = loop_.after(moment, [this] {
        errors_timer_.reset();
        for (const auto& line : std::exchange(early_errors_, {})) error_lines_.feed(line + "\n");
    });
    return terminal_.open(runs_sandboxes);
}

// One byte at a time, since what follows is the link's.
void Channel::read_greeting() {
    char byte = 0;
    while (before_frames_.size() < most_before_greeting) {
        const auto count = read(greeting_.get(), &byte, 1);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
        if (count <= 0) break;
        before_frames_ += byte;
        const auto version = byte == '\n' ? trim(after(before_frames_, remote::greeting)) : "";
        if (version.empty()) continue;
        if (version != remote::own_version()) {
            link_.close({fmt::format("{0} has berm {1}, and this is {2}. `berm --on {0} doctor` brings them into step",
                                     rig_, version.substr(0, 40), remote::own_version()),
                         wrong_release});
        }
        has_greeted_ = !link_.closed();
        break;
    }
    greeting_watch_.reset();
    greeting_.close();
    if (!has_greeted_) return link_.close({"", unreachable});
    silence_.emplace(loop_, [this] { link_.close({"it has gone silent", link_lost}); });
    if (errors_timer_) errors_timer_->due = Clock::now();
}

void Channel::read_errors() {
    const auto bytes = read_some(errors_.get()).value_or("");
    error_lines_.feed(bytes);
    if (bytes.empty() || !contains(bytes, '\n')) error_lines_.finish();
    if (bytes.empty()) errors_watch_.reset();
}

void Channel::take_signal(int signal) {
    if (signal == SIGWINCH || signal == SIGCONT) return terminal_.look();
    if (signal == SIGTSTP) {
        must_suspend_ = !may_have_begun();
        if (!must_suspend_) link_.send(Interrupt{Interrupt::Kind::suspend});
        return;
    }
    const auto leave = [this, signal] {
        signal_ = signal;
        link_.close({"", left_by_signal});
    };
    // A laptop that is switched off sends these two, and the task must go on.
    if (signal == SIGHUP || signal == SIGTERM || !has_asked_) return leave();
    link_.send(Interrupt{signal == SIGINT ? Interrupt::Kind::interrupt : Interrupt::Kind::quit});
    // The command may be on its way, and then this must catch it up. Or ssh may be getting nowhere.
    if (has_greeted_ || last_chance_) return;
    last_chance_ = loop_.after(moment, [this, leave] {
        if (!has_greeted_) leave();
    });
}

Result<> Channel::take(FromRig& message) {
    if (silence_) silence_->reset();
    if (on_arrival_ && TRY(on_arrival_(message))) return {};
    if (std::holds_alternative<Beat>(message) || TRY(streams_.handle(message))) return {};
    if (std::holds_alternative<WantsInput>(message)) return terminal_.pass_input();
    if (const auto* identity = std::get_if<RigIdentity>(&message); identity != nullptr && identity_.empty()) {
        identity_ = identity->name;
    } else if (std::holds_alternative<Suspended>(message)) {
        must_suspend_ = true;
    } else {
        inbox_.push_back(std::move(message));
    }
    return {};
}

void Channel::turn() {
    const bool is_full = inbox_.size() >= most_in_inbox;
    link_.stream()->set_paused(!has_greeted_ || is_full);
    loop_.turn();
    terminal_.show_overlay();
    if (std::exchange(must_suspend_, false)) terminal_.suspend();
}

Failure Channel::failure() {
    const auto reason = link_.closed().value_or(Error{});
    if (reason.code == wrong_release || reason.code == left_by_signal) return Failure(reason);
    if (has_greeted_) return Failure(Error{fmt::format("lost the link to {}: {}", rig_, reason.message), link_lost});
    constexpr int ssh_failed = 255;
    const int status = relay_.wait();
    while (errors_watch_ && wait_for(errors_.get(), POLLIN, 0)) read_errors();
    const auto said = early_errors_.empty() ? "" : fmt::format(" ({})", last_lines(join(early_errors_, "\n")));
    if (status == ssh_failed)
        return Failure(
            Error{fmt::format("ssh cannot reach {0}{1}. Mend that until `ssh {0}` works", rig_, said), unreachable});
    return Failure(Error{
        fmt::format("{0} has no berm that serves a laptop{1}. `berm --on {0} doctor` can install one", rig_, said),
        wrong_release});
}

Result<> Channel::send(const ToRig& message) {
    has_asked_ = has_asked_ || std::holds_alternative<RunCommand>(message);
    link_.send(message);
    while (!link_.closed() && link_.has_backlog()) turn();
    // What the rig said before it went may be all that the call needs.
    return link_.closed() && inbox_.empty() ? failure() : Result<>{};
}

Result<FromRig> Channel::receive() {
    while (inbox_.empty() && !link_.closed()) turn();
    if (inbox_.empty()) return failure();
    auto message = std::move(inbox_.front());
    inbox_.pop_front();
    if (std::holds_alternative<Failed>(message)) return unexpected(message);
    return message;
}

Result<> Channel::await_identity() {
    while (identity_.empty() && inbox_.empty() && !link_.closed()) turn();
    if (!identity_.empty()) return {};
    return unexpected(TRY(receive()));
}

Result<> Channel::pause(Duration time) {
    const auto timer = loop_.after(time, [] {});
    turn();
    return link_.closed() ? failure() : Result<>{};
}

Result<> Channel::close() {
    link_.close({"the call is over"});
    while (signal_ == 0 && streams_.has_unwritten()) loop_.turn();
    terminal_.close();
    signals_.reset();
    if (const auto& lost = streams_.write_failure()) return Failure(*lost);
    return {};
}

}  // namespace berm::laptop
