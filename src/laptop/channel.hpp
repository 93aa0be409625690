#pragma once

// The laptop's end of the link to `berm serve`. Whoever waits here also keeps the terminal, the streams and the timers
// going.

#include <deque>

#include "laptop/ssh.hpp"
#include "laptop/terminal.hpp"
#include "remote/silence.hpp"

namespace berm::laptop {

// The codes of errors that end a call.
constexpr int link_lost = -20;      // after the rig had greeted
constexpr int unreachable = -21;    // ssh failed
constexpr int wrong_release = -22;  // the rig has another release of berm, or none
constexpr int left_by_signal = -23;

class Channel {
public:
    Channel(std::string rig, Connection connection);
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel();

    Result<> open(bool runs_sandboxes);
    // Returns once ssh has taken the message. Neither this nor `receive` may be called from a callback of the loop.
    Result<> send(const protocol::ToRig& message);
    // The next message that is not about a stream or the terminal.
    Result<protocol::FromRig> receive();
    // Has `handler` see each message as it arrives. What it takes does not reach `receive`.
    void on_arrival(std::function<Result<bool>(protocol::FromRig&)> handler) { on_arrival_ = std::move(handler); }
    Result<> await_identity();
    // What the rig calls itself. Empty until it has said.
    [[nodiscard]] const std::string& identity() const { return identity_; }
    // Keeps the terminal and the timers going for a moment.
    Result<> pause(Duration time);
    // Writes what is left of the command's output, and gives the terminal back.
    Result<> close();

    [[nodiscard]] Loop& loop() { return loop_; }
    [[nodiscard]] const protocol::RigLink& link() const { return link_; }
    [[nodiscard]] protocol::Streams& streams() { return streams_; }
    [[nodiscard]] Terminal& terminal() { return terminal_; }
    // Whether the rig may have been told to run the command.
    [[nodiscard]] bool may_have_begun() const { return has_asked_ && has_greeted_; }
    // What ended the call with `left_by_signal`.
    [[nodiscard]] int signal() const { return signal_; }

private:
    void read_greeting();
    void read_errors();
    void take_signal(int signal);
    Result<> take(protocol::FromRig& message);
    void turn();
    Failure failure();

    std::string rig_;
    Loop loop_;
    Fd greeting_;  // the link's input, until the rig has greeted
    protocol::RigLink link_;
    Fd errors_;
    Child relay_;
    protocol::Streams streams_{loop_, link_};
    Terminal terminal_{loop_, link_, streams_};
    std::deque<protocol::FromRig> inbox_;
    std::function<Result<bool>(protocol::FromRig&)> on_arrival_;
    std::string identity_;
    std::string before_frames_;
    Strings early_errors_;  // held back, since they may only say that berm is missing
    Records error_lines_;
    std::optional<remote::SilenceAlarm> silence_;
    Loop::Watch greeting_watch_;
    Loop::Watch errors_watch_;
    Loop::Watch errors_timer_;
    Loop::Watch signals_;
    Loop::Watch last_chance_;
    int signal_ = 0;
    bool has_asked_ = false;
    bool has_greeted_ = false;
    bool must_suspend_ = false;
};

}  // namespace berm::laptop
