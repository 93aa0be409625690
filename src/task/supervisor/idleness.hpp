#pragma once

// Tells a task that works from one that is idle, by its output and its use of the processor, and knows when the user
// last typed.

#include "task/supervisor/notifier.hpp"

namespace berm {

class Idleness {
public:
    explicit Idleness(Clock::time_point start) : last_key_(start), work_began_(start), last_work_(start) {}

    // For output of the main command.
    void note_work(Clock::time_point now);
    void note_input(std::string_view bytes, Clock::time_point now);
    // To be called every `time_between_looks`. `cpu_time` is asked only while there is no output. True if the task has
    // just become idle, and the user may not have seen that.
    bool look(Clock::time_point now, const std::function<Duration()>& cpu_time, bool is_attached);
    static constexpr Duration time_between_looks = std::chrono::seconds(2);

    [[nodiscard]] bool is_idle() const { return is_idle_; }
    [[nodiscard]] Clock::duration time_since_key(Clock::time_point now) const { return now - last_key_; }

private:
    struct Sample {
        Clock::time_point time;
        Duration cpu_time;
    };

    Clock::time_point last_key_;
    Clock::time_point work_began_;
    Clock::time_point last_work_;
    std::optional<Sample> sample_;
    bool is_idle_ = false;
    bool owes_reply_ = true;  // the task has not been idle since the user's last key
};

}  // namespace berm
