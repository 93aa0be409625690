#include "task/supervisor/idleness.hpp"

namespace berm {
namespace {

// An agent that works keeps a spinner or a clock moving.
constexpr Duration quiet_time = std::chrono::seconds(3);
// An idle interface still has timers. They take less than this part of a core.
constexpr int idle_share = 20;

}  // namespace

void Idleness::note_work(Clock::time_point now) {
    if (std::exchange(is_idle_, false)) work_began_ = now;
    last_work_ = now;
}

void Idleness::note_input(std::string_view bytes, Clock::time_point now) {
    // The terminal answers a program's queries by itself. Keys and pastes that start as those do end in 'u' or '~'.
    if (bytes.starts_with('\033') && bytes.size() > 1 && !bytes.ends_with('u') && !bytes.ends_with('~')) return;
    last_key_ = now;
    owes_reply_ = true;
}

bool Idleness::look(Clock::time_point now, const std::function<Duration()>& cpu_time, bool is_attached) {
    if (now - last_work_ < time_between_looks / 2) {
        sample_.reset();
        return false;
    }
    const auto before = std::exchange(sample_, Sample{now, cpu_time()});
    if (!before) return false;
    if ((sample_->cpu_time - before->cpu_time) * idle_share > now - before->time) note_work(now);
    if (is_idle_ || now - last_work_ < quiet_time) return false;
    is_idle_ = true;
    // A redraw, or a moment's work in the background, is no news even with nobody attached.
    const bool is_reply = std::exchange(owes_reply_, false);
    return Presence{is_attached || !is_reply, last_work_ - std::max(work_began_, last_key_)}.may_be_away();
}

}  // namespace berm
