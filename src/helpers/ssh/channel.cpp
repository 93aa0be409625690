#include "helpers/ssh/channel.hpp"

#include <fcntl.h>
#include <libssh/server.h>

#include <csignal>

#include "base/sockets.hpp"
#include "boundary/plan.hpp"
#include "protocol/guest_roles.hpp"

namespace berm::ssh {
namespace {

using namespace protocol;

constexpr auto input_stream = stream_of(SessionId::main, Lane::input);
constexpr auto errors_stream = stream_of(SessionId::main, Lane::errors);
constexpr std::size_t largest_piece = 65536;

Channel& channel_at(void* self) {
    return *static_cast<Channel*>(self);
}

Result<Fd> reach(const Path& socket) {
    return connect_in(TRY(open_file(socket.parent(), O_PATH)), socket.name());
}

}  // namespace

// There is no callback for the agent, for X11 or for variables, so libssh refuses those.
Channel::Channel(Loop& loop, ssh_channel channel, const Path& socket)
    : loop_(loop), channel_(channel), socket_(socket) {
    callbacks_.size = sizeof callbacks_;
    callbacks_.userdata = this;
    callbacks_.channel_close_function = [](auto, auto, void* self) { channel_at(self).is_closed_ = true; };
    callbacks_.channel_signal_function = [](auto, auto, const char* name, void* self) {
        channel_at(self).signal(name);
    };
    callbacks_.channel_pty_request_function = [](auto, auto, const char* kind, int columns, int rows, int, int,
                                                 void* self) {
        auto& own = channel_at(self);
        if (own.supervisor_) return -1;
        own.wiring_ = {Wire::terminal, Wire::terminal, Wire::terminal};
        own.terminal_kind_ = kind;
        own.resize(columns, rows);
        return 0;
    };
    callbacks_.channel_pty_window_change_function = [](auto, auto, int columns, int rows, int, int, void* self) {
        channel_at(self).resize(columns, rows);
        return 0;
    };
    callbacks_.channel_shell_request_function = [](auto, auto, void* self) {
        return channel_at(self).start_shell(std::nullopt) ? 0 : 1;
    };
    callbacks_.channel_exec_request_function = [](auto, auto, const char* script, void* self) {
        return channel_at(self).start_shell(script) ? 0 : 1;
    };
    callbacks_.channel_subsystem_request_function = [](auto, auto, const char* name, void* self) {
        return std::string_view(name) == "sftp" && channel_at(self).start(command_for(GuestRole::sftp)) ? 0 : 1;
    };
    ssh_set_channel_callbacks(channel_, &callbacks_);
}

Channel::~Channel() {
    ssh_remove_channel_callbacks(channel_, &callbacks_);
    ssh_channel_free(channel_);
    if (!supervisor_) return;
    // A command that ignores the hang-up still finds the end of its input.
    if (!input_has_ended_) supervisor_->send(End{input_stream});
    best_effort(supervisor_->flush(std::chrono::seconds(1)));
}

// Editors and scp count on relative paths that start in the home. A person wants the project.
bool Channel::start_shell(const std::optional<std::string>& script) {
    Strings words{script || !wiring_.has_terminal() ? "~" : ".", terminal_kind_};
    if (script) words.push_back(*script);
    return start(command_for(GuestRole::shell, words));
}

bool Channel::start(const Strings& command) {
    if (supervisor_ || status_) return false;
    auto stream = reach(socket_);
    if (!stream) {
        end_with(exit_status::berm_failed, "the task cannot be reached: " + stream.error().message);
        return true;
    }
    supervisor_.emplace(std::move(*stream));
    supervisor_->send(Hello{});
    supervisor_->send(Spawn{.command = command, .wiring = wiring_});
    supervisor_->serve(loop_, [this](FromSupervisor& message) { return handle(message); });
    return true;
}

void Channel::resize(int columns, int rows) {
    if (columns <= 0 || rows <= 0) return;
    wiring_.size = {static_cast<std::uint16_t>(rows), static_cast<std::uint16_t>(columns)};
    if (supervisor_) supervisor_->send(Resize{{}, wiring_.size});
}

void Channel::signal(std::string_view name) const {
    for (const auto& [known, number] :
         {std::pair{"INT", SIGINT}, {"TERM", SIGTERM}, {"HUP", SIGHUP}, {"QUIT", SIGQUIT}, {"KILL", SIGKILL}}) {
        if (supervisor_ && name == known) supervisor_->send(Signal{{}, static_cast<std::uint8_t>(number)});
    }
}

Result<> Channel::handle(FromSupervisor& message) {
    if (auto* data = std::get_if<Data>(&message)) {
        const auto size = static_cast<std::uint32_t>(data->bytes.size());
        // Plain output may be a file or a protocol. The rest is on its way to the user's terminal.
        const bool is_plain = lane_of(data->stream) == Lane::output;
        output_.push_back({data->stream, size, is_plain ? std::move(data->bytes) : filter_.pass(data->bytes)});
    } else if (const auto* credit = std::get_if<Credit>(&message)) {
        credit_ = std::min<std::int64_t>(credit_ + credit->bytes, stream_window);
    } else if (std::holds_alternative<Reset>(message)) {
        input_is_wanted_ = false;
    } else if (std::holds_alternative<Suspended>(message)) {
        supervisor_->send(Signal{{}, SIGCONT});  // no shell is above the command to do that
    } else if (const auto* finished = std::get_if<Finished>(&message)) {
        end_with(finished->status, join(finished->summary, "; "));
    } else if (const auto* failed = std::get_if<Failed>(&message)) {
        end_with(exit_status::berm_failed, failed->reason);
    }
    return {};
}

void Channel::end_with(std::uint8_t status, const std::string& reason) {
    if (status_) return;
    status_ = status;
    const bool has_terminal = wiring_.has_terminal();
    if (has_terminal) output_.push_back({stream_of(SessionId::main, Lane::terminal), 0, filter_.restoration()});
    if (!reason.empty())
        output_.push_back({errors_stream, 0, fmt::format("berm: {}{}\n", inert(reason), has_terminal ? "\r" : "")});
}

// libssh opens the client's window with each read, whatever it still holds. So all is read at once, and only when the
// last lot has gone.
void Channel::move_input() {
    while (supervisor_ && !input_has_ended_) {
        if (!input_is_wanted_) input_.clear();
        if (input_.empty()) {
            const int waiting = ssh_channel_poll(channel_, 0);
            if (waiting == 0) return;
            input_has_ended_ = waiting < 0;
            if (input_has_ended_) return supervisor_->send(End{input_stream});
            input_.resize(waiting);
            input_.resize(std::max(ssh_channel_read_nonblocking(channel_, input_.data(), waiting, 0), 0));
            if (input_.empty()) return;
        }
        if (credit_ <= 0) return;
        auto piece = input_.substr(0, largest_piece);
        input_.erase(0, piece.size());
        credit_ -= std::ssize(piece);
        supervisor_->send(Data{input_stream, std::move(piece)});
    }
}

void Channel::move_output() {
    while (!output_.empty() && !is_closed_) {
        auto& [stream, size, bytes] = output_.front();
        if (!bytes.empty()) {
            const auto count =
                static_cast<std::uint32_t>(std::min<std::size_t>(bytes.size(), ssh_channel_window_size(channel_)));
            const auto write = stream == errors_stream ? ssh_channel_write_stderr : ssh_channel_write;
            const int written = count == 0 ? 0 : write(channel_, bytes.data(), count);
            if (written <= 0) return;
            bytes.erase(0, written);
            continue;
        }
        if (size != 0) supervisor_->send(Credit{stream, size});
        output_.pop_front();
    }
}

bool Channel::move_bytes() {
    if (supervisor_ && supervisor_->closed()) end_with(exit_status::killed, "the task ended");
    move_input();
    move_output();
    // What the client sent last must still arrive.
    if (is_closed_) return supervisor_ && !status_ && !input_has_ended_ && !input_.empty();
    if (!status_ || !output_.empty()) return true;
    ssh_channel_request_send_exit_status(channel_, *status_);
    ssh_channel_close(channel_);
    return false;
}

}  // namespace berm::ssh
