#pragma once

// The event loop of a single-threaded program. It uses poll, since epoll refuses regular files.

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>

#include "base/fd.hpp"

namespace berm {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;

class Loop {
public:
    struct Interest {
        int descriptor = -1;
        short events = 0;  // 0 pauses the watch
        Clock::time_point due = Clock::time_point::max();
        std::function<void()> callback;
        short happened = 0;  // the events that the callback is being called for
    };
    // A callback is called for as long as its Watch is held, and may drop its own watch.
    using Watch = std::shared_ptr<Interest>;

    [[nodiscard]] Watch watch(int descriptor, short events, std::function<void()> callback);
    [[nodiscard]] Watch after(Duration delay, std::function<void()> callback);
    // Catches the signals. They interrupt blocking calls. A process has one such watch at a time.
    Result<Watch> on_signals(std::initializer_list<int> signals, std::function<void(int)> callback);

    // Waits, and calls what is ready.
    void turn();
    void turn_while(const std::function<bool()>& condition, Duration at_most);

private:
    Watch add(Interest interest);
    std::vector<std::weak_ptr<Interest>> interests_;
};

}  // namespace berm
