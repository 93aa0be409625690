#pragma once

// Tells when the other end of a call has been silent for too long.

#include "protocol/rig_messages.hpp"

namespace berm::remote {

// It counts its own ticks and not the time, since an end that was busy or suspended has not been listening.
class SilenceAlarm {
public:
    SilenceAlarm(Loop& loop, std::function<void()> ring)
        : timer_(loop.after(protocol::beat_interval, [this, alarm = std::move(ring)] {
              timer_->due = Clock::now() + protocol::beat_interval;
              if (++ticks_ == protocol::longest_silence / protocol::beat_interval) alarm();
          })) {}
    SilenceAlarm(const SilenceAlarm&) = delete;
    SilenceAlarm& operator=(const SilenceAlarm&) = delete;
    ~SilenceAlarm() = default;

    void reset() { ticks_ = 0; }

private:
    Loop::Watch timer_;
    std::int64_t ticks_ = 0;
};

}  // namespace berm::remote
