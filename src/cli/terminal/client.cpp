#include "cli/terminal/client.hpp"

#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "boundary/escape_filter.hpp"
#include "boundary/kernel/systemd_scope.hpp"
#include "cli/terminal/laptop_questions.hpp"
#include "cli/terminal/paste.hpp"
#include "cli/terminal/terminal.hpp"
#include "commands/keyboard/question_prompt.hpp"
#include "protocol/streams.hpp"
#include "remote/laptop_link.hpp"

namespace berm::cli {
namespace {

using namespace protocol;

constexpr char own_prefix = '\x1d';  // Ctrl-], followed by d to detach or a to answer
constexpr auto input_stream = stream_of(SessionId::main, Lane::input);

// `nohup` asks that a closed terminal end nothing.
bool is_ignored(int signal) {
    struct sigaction action{};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

// `meanwhile` is called now and then while a start takes long.
Result<Started> await_start(SupervisorLink& supervisor, const std::function<void()>& meanwhile = [] {}) {
    while (true) {
        auto message = supervisor.receive(Duration(200));
        if (!message && message.error().code != ETIMEDOUT) return Failure(message.error());
        if (!message) {
            meanwhile();
        } else if (const auto* notice = std::get_if<Notice>(&*message)) {
            say(notice->text);
        } else {
            const auto* started = std::get_if<Started>(&*message);
            return started != nullptr ? Result<Started>(*started) : unexpected(*message);
        }
    }
}

class Client {
public:
    Client(SupervisorLink& supervisor, const TaskName& name, Role role)
        : supervisor_(supervisor), name_(name), role_(role) {}

    Result<Followed> run() {
        const auto signals = TRY(loop_.on_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT},
                                                  [this](int signal) { take_signal(signal); }));
        const auto started = TRY(await_start(supervisor_, [this] { loop_.turn_while([] { return true; }, {}); }));
        has_started_ = true;
        interactive_ = started.interactive && isatty(STDIN_FILENO) != 0;
        if (const auto* laptop = remote::laptop()) laptops_.emplace(loop_, *laptop, supervisor_, name_);
        TRY(join_streams(started.reads_input));
        if (role_ == Role::watcher && interactive_) {
            prompt_.join_late();
            say(fmt::format("attached to {}. Ctrl-] then d detaches", name_));
            supervisor_.send(Signal{{}, SIGWINCH});  // so that a full-screen program draws itself again
        }
        take_keyboard();
        supervisor_.serve(loop_, [this](FromSupervisor& message) { return handle(message); });
        while (!left_ && ((!finished_ && !supervisor_.closed()) || streams_.has_unwritten())) {
            loop_.turn();
            if (!left_) prompt_.look(raw_.has_value(), !streams_.has_unwritten());
        }
        prompt_.close(left_ ? "" : "no longer waiting");

        if (screen_ >= 0) best_effort(write_all(screen_, filter_.restoration()));
        raw_.reset();
        return Followed{TRY(conclude()), left_ || is_ending_task_ || (finished_ && finished_->stopped)};
    }

private:
    Result<> join_streams(bool reads_input) {
        const auto filter = [this](std::string_view bytes) { return prompt_.pass_output(filter_.pass(bytes)); };
        const int screen = isatty(STDOUT_FILENO) == 0 && isatty(STDERR_FILENO) != 0 ? STDERR_FILENO : STDOUT_FILENO;
        if (isatty(screen) != 0) screen_ = screen;
        for (const auto& [lane, descriptor] :
             {std::pair{Lane::output, STDOUT_FILENO}, {Lane::errors, STDERR_FILENO}, {Lane::terminal, screen}}) {
            streams_.receive_into(stream_of(SessionId::main, lane), TRY(duplicate(descriptor)),
                                  isatty(descriptor) != 0 ? Streams::Filter(filter) : nullptr);
        }
        if (!reads_input) return {};
        remote::ask_for_input();
        // Output that passes through a pipe is not filtered, so the task could use the clipboard to shape a paste.
        // A laptop takes its own pastes, whose paths must never mean this machine's files.
        const bool takes_pastes = !laptops_ && isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
        const auto keys = [this, takes_pastes](std::string_view typed) {
            auto passed = prompt_.pass_keys(without_own_keys(std::string(typed)));
            return takes_pastes ? pastes_.pass(passed) : passed;
        };
        streams_.send_from(input_stream, TRY(duplicate(STDIN_FILENO)), interactive_ ? Streams::Filter(keys) : nullptr);
        return {};
    }

    // A shell's `fg` sends no signal to a job that is already running, so this looks again until it may read.
    void take_keyboard() {
        const bool ours = may_read_input();
        streams_.set_paused(input_stream, !ours);
        next_look_ = ours ? nullptr : loop_.after(Duration(200), [this] { take_keyboard(); });
        if (ours && interactive_ && !raw_) raw_.emplace();
        if (const auto size = window_size()) supervisor_.send(Resize{{}, *size});
    }

    std::string without_own_keys(std::string typed) {
        // How a terminal spells the prefix once a program has asked for every key to be told apart.
        for (const std::string_view spelling : {"\033[93;5u", "\033[27;5;93~"}) {
            if (const auto at = typed.find(spelling); at != std::string::npos)
                typed.replace(at, spelling.size(), 1, own_prefix);
        }
        std::string passed;
        for (const char key : typed) {
            if (!std::exchange(after_prefix_, false)) {
                after_prefix_ = key == own_prefix;
                if (!after_prefix_ && !left_) passed += key;
            } else if (key == 'a') {
                prompt_.bring_back();
            } else if (key == 'd' && role_ != Role::visitor) {
                left_ = true;
            } else if (!left_) {
                passed += std::string{own_prefix, key};
            }
        }
        return passed;
    }

    void take_signal(int signal) {
        const auto number = static_cast<std::uint8_t>(signal);
        if (!has_started_) {
            const bool ends =
                contains(std::array{SIGINT, SIGTERM, SIGQUIT}, signal) || (signal == SIGHUP && !hangup_ignored_);
            if (ends && role_ == Role::owner) supervisor_.send(Stop{SIGTERM});
            left_ = left_ || (ends && role_ != Role::owner);
            return;
        }
        if (signal == SIGWINCH) prompt_.close("");  // it opens again, to the new size
        if (signal == SIGWINCH || signal == SIGCONT) return take_keyboard();
        if (signal == SIGHUP && hangup_ignored_) return;
        if (signal == SIGTSTP) {
            if (role_ != Role::watcher) supervisor_.send(Signal{{}, SIGSTOP});
            // A command on a terminal reports that it has stopped, and that stops us.
            if (role_ == Role::watcher || !has_terminal_) suspend();
        } else if (role_ == Role::watcher || finished_) {
            left_ = true;
        } else if (role_ == Role::visitor && signal == SIGTERM && interrupts_++ > 0) {
            supervisor_.send(Signal{{}, SIGKILL});
        } else if (role_ == Role::visitor ||
                   (role_ == Role::owner && (signal == SIGINT || signal == SIGQUIT) && interrupts_++ == 0)) {
            supervisor_.send(Signal{{}, number});
        } else {
            is_ending_task_ = true;
            supervisor_.send(Stop{number});
        }
    }

    void suspend() {
        prompt_.close("");
        raw_.reset();
        best_effort(supervisor_.flush(std::chrono::seconds(1)));
        suspend_self();
        take_keyboard();
        supervisor_.send(Signal{{}, SIGCONT});
    }

    void tell(const std::string& text) const {
        say(text);
        if (raw_) best_effort(write_all(STDERR_FILENO, "\r"));
    }

    Result<> handle(FromSupervisor& message) {
        if (TRY(streams_.handle(message))) return {};
        if (auto* finished = std::get_if<Finished>(&message)) {
            finished_ = std::move(*finished);
            streams_.set_paused(input_stream, true);
        } else if (const auto* notice = std::get_if<Notice>(&message)) {
            tell(notice->text);
        } else if (auto* questions = std::get_if<Questions>(&message)) {
            if (laptops_) laptops_->pass_offers_on(questions->waiting);
            prompt_.update(std::move(questions->waiting));
        } else if (std::holds_alternative<Suspended>(message)) {
            suspend();
        } else {
            return unexpected(message);
        }
        return {};
    }

    Result<int> conclude() {
        if (finished_) {
            for (const auto& line : finished_->summary) say(line);
            if (const auto& failure = streams_.write_failure()) return Failure(*failure);
            return finished_->status;
        }
        if (!left_)
            return fail("lost the supervisor of {0}, so the task has ended. Its work is kept: see `berm diff {0}`",
                        name_);
        supervisor_.send(Detach{});
        best_effort(supervisor_.flush(std::chrono::seconds(5)));
        say(fmt::format("detached; {0} is still running. Next: `berm attach {0}` or `berm stop {0}`", name_));
        return 0;
    }

    SupervisorLink& supervisor_;
    const TaskName& name_;
    Role role_;
    const bool hangup_ignored_ = is_ignored(SIGHUP);
    const bool has_terminal_ = isatty(STDOUT_FILENO) != 0 || isatty(STDERR_FILENO) != 0;
    Loop loop_;
    Streams streams_{loop_, supervisor_};
    EscapeFilter filter_;
    QuestionPrompt prompt_{loop_,
                           {[this](const Reply& reply) { supervisor_.send(reply); },
                            [this](const Resize& resize) { supervisor_.send(resize); }},
                           name_,
                           filter_};
    std::optional<LaptopQuestions> laptops_;
    Pastes pastes_{loop_, prompt_, name_, [this](const std::string& text) { tell(text); },
                   [this](const std::string& keys) { supervisor_.send(Data{input_stream, keys}); }};
    std::optional<RawMode> raw_;
    Loop::Watch next_look_;
    std::optional<Finished> finished_;
    int screen_ = -1;
    int interrupts_ = 0;
    bool has_started_ = false;
    bool is_ending_task_ = false;
    bool interactive_ = false;
    bool after_prefix_ = false;
    bool left_ = false;
};

}  // namespace

Result<Followed> follow(SupervisorLink& supervisor, const TaskName& name, Role role) {
    return Client(supervisor, name, role).run();
}

Result<int> follow_launched(Launched launched, Attachment attachment) {
    // NOLINTNEXTLINE(misc-const-correctness): both calls below change it
    SupervisorLink supervisor(std::move(launched.supervisor));
    if (attachment == Attachment::attached) return TRY(follow(supervisor, launched.name, Role::owner)).status;
    TRY(await_start(supervisor));
    announce_detached(launched.name);
    return 0;
}

void announce_detached(const TaskName& name) {
    print(name.str() + "\n");
    say(fmt::format("{0} is running in the background. Next: `berm attach {0}`, `berm diff {0}` or `berm stop {0}`",
                    name));
    if (const auto warning = confine::warning_of_logout()) say(*warning);
}

}  // namespace berm::cli
