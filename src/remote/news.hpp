#pragma once

// Notices that a task needs the user or has ended: raising them on this machine, and keeping them for a laptop.

#include "protocol/access_messages.hpp"

namespace berm::remote {

// Runs the user's `notify` command, or the desktop's notifier. What a notice says is only ever data to either.
class Notifications {
public:
    Notifications(std::optional<std::string> command, std::string search_path)
        : command_(std::move(command)), search_path_(std::move(search_path)) {}

    // The task's name and the approval must be well formed.
    void raise(const protocol::News& news);

private:
    [[nodiscard]] Strings command_for(const protocol::News& news) const;

    std::optional<std::string> command_;
    std::string search_path_;
    std::vector<Clock::time_point> raised_;  // in the last minute
};

// The notices that one laptop has not heard yet, a file for each.
class NewsFolder {
public:
    NewsFolder(const Path& data, const std::string& laptop) : folder_(data / "news" / laptop) {}

    Result<> add(const protocol::News& news) const;
    // The oldest first.
    [[nodiscard]] Strings ids() const;
    [[nodiscard]] std::optional<protocol::News> read(const std::string& id) const;
    void remove(const std::string& id) const;

private:
    Path folder_;
};

}  // namespace berm::remote
