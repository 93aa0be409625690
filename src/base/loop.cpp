#include "base/loop.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/system.hpp"

namespace berm {
namespace {

using SignalAction = struct sigaction;

volatile std::sig_atomic_t signal_pipe = -1;

void note_signal(int signal) {
    const int saved = errno;
    const auto byte = static_cast<char>(signal);
    best_effort(write(signal_pipe, &byte, 1));
    errno = saved;
}

}  // namespace

Loop::Watch Loop::add(Interest interest) {
    auto watch = std::make_shared<Interest>(std::move(interest));
    interests_.push_back(watch);
    return watch;
}

Loop::Watch Loop::watch(int descriptor, short events, std::function<void()> callback) {
    return add({.descriptor = descriptor, .events = events, .callback = std::move(callback)});
}

Loop::Watch Loop::after(Duration delay, std::function<void()> callback) {
    return add({.due = Clock::now() + delay, .callback = std::move(callback)});
}

Result<Loop::Watch> Loop::on_signals(std::initializer_list<int> signals, std::function<void(int)> callback) {
    std::vector<std::pair<int, SignalAction>> before;
    for (const int signal : signals) sigaction(signal, nullptr, &before.emplace_back(signal, SignalAction{}).second);
    const auto pipe = std::shared_ptr<Pipe>(new Pipe(TRY(make_pipe())), [before](const Pipe* closing) {
        for (const auto& [signal, action] : before) sigaction(signal, &action, nullptr);
        signal_pipe = -1;
        delete closing;
    });
    TRY(set_nonblocking(pipe->writer));
    signal_pipe = pipe->writer.get();
    SignalAction action{};
    action.sa_handler = note_signal;
    for (const int signal : signals) TRY(check(sigaction(signal, &action, nullptr), "catch a signal"));
    return watch(pipe->reader.get(), POLLIN, [pipe, callback = std::move(callback)] {
        for (const char signal : read_some(pipe->reader.get()).value_or("")) callback(signal);
    });
}

void Loop::turn_while(const std::function<bool()>& condition, Duration at_most) {
    bool expired = false;
    const auto deadline = after(at_most, [&] { expired = true; });
    while (!expired && condition()) turn();
}

void Loop::turn() {
    std::erase_if(interests_, [](const auto& interest) { return interest.expired(); });
    std::vector<pollfd> polled;
    polled.reserve(interests_.size());
    auto next_due = Clock::now() + std::chrono::hours(1);
    for (const auto& weak : interests_) {
        const auto interest = weak.lock();
        polled.push_back({interest->events != 0 ? interest->descriptor : -1, interest->events, 0});
        next_due = std::min(next_due, interest->due);
    }
    const auto delay = std::max(std::chrono::ceil<Duration>(next_due - Clock::now()), Duration(0));
    if (os::wait_for_any(polled, static_cast<int>(delay.count())) < 0) return;

    const auto now = Clock::now();
    for (std::size_t index = 0; index < polled.size(); ++index) {
        const auto interest = interests_[index].lock();
        if (!interest) continue;
        if (interest->due <= now) {
            interest->due = Clock::time_point::max();
            interest->callback();
        } else if (polled[index].revents != 0 && interest->events != 0) {
            interest->happened = polled[index].revents;
            interest->callback();
        }
    }
}

}  // namespace berm
