#pragma once

// Runs a command of berm's own in a running task, such as one of the guest's roles, and waits for it.

#include "cli/tasks/running_task.hpp"
#include "protocol/guest_roles.hpp"
#include "transfer/packer.hpp"

namespace berm::cli {

class GuestCall {
public:
    using Reader = std::function<Result<>(std::string_view)>;

    // Relative paths in `command` start at the project's top. The link serves this one call. The task can hold a call
    // up for as long as it likes, so a caller that the user cannot interrupt gives a time limit.
    GuestCall(const protocol::SupervisorLink& supervisor, const Task& task, const Strings& command,
              std::optional<Duration> limit = std::nullopt);

    // Writes a tree to the role's input.
    transfer::Sink input();
    Result<> write(std::string bytes);
    // Hands the role's output to `read` until the role ends. If the role failed, its complaint is the error.
    Result<> finish(const Reader& read = {});
    // Nothing until the command has ended.
    [[nodiscard]] std::optional<int> status() const {
        return finished_ ? std::optional<int>(finished_->status) : std::nullopt;
    }

private:
    Result<> take_message(const Reader& read);

    const protocol::SupervisorLink& supervisor_;
    std::optional<Clock::time_point> deadline_;
    std::int64_t credit_ = protocol::stream_window;
    std::string complaint_;
    std::optional<protocol::Finished> finished_;
};

}  // namespace berm::cli
