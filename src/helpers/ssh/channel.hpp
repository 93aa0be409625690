#pragma once

// One channel of an ssh connection, joined to one command in the task's sandbox.

#include <libssh/callbacks.h>

#include <list>

#include "boundary/escape_filter.hpp"
#include "protocol/terminal_messages.hpp"

namespace berm::ssh {

// libssh calls back from inside any of its functions, so the callbacks never call it. `move_bytes` does.
class Channel {
public:
    // Owns `channel`. `socket` is the path of the supervisor's.
    Channel(Loop& loop, ssh_channel channel, const Path& socket);
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel();

    // A channel runs one command. False if it has one already.
    bool start(const Strings& command);
    // Passes on what waits in either direction, as far as the windows allow. False once the channel is over.
    bool move_bytes();

private:
    struct Output {
        protocol::StreamId stream{};
        std::uint32_t size = 0;  // before the filter
        std::string bytes;
    };

    bool start_shell(const std::optional<std::string>& script);
    void resize(int columns, int rows);
    void signal(std::string_view name) const;
    Result<> handle(protocol::FromSupervisor& message);
    void end_with(std::uint8_t status, const std::string& reason);
    void move_input();
    void move_output();

    Loop& loop_;
    ssh_channel channel_;
    const Path& socket_;
    ssh_channel_callbacks_struct callbacks_{};
    std::optional<protocol::SupervisorLink> supervisor_;
    protocol::Wiring wiring_;
    std::string terminal_kind_;
    bool is_closed_ = false;  // by the client

    std::string input_;
    std::int64_t credit_ = protocol::stream_window;
    bool input_has_ended_ = false;
    bool input_is_wanted_ = true;

    EscapeFilter filter_;
    std::list<Output> output_;
    std::optional<std::uint8_t> status_;
};

}  // namespace berm::ssh
