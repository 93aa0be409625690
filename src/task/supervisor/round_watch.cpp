#include "task/supervisor/round_watch.hpp"

#include "task/store/spending.hpp"

namespace berm {
namespace {

constexpr Duration between_looks_at_ledger{500};
// An agent that has not asked again this long after it could is not waiting for the model.
constexpr std::chrono::minutes longest_back_off{2};
// Some agents sleep through a limit themselves. The loop takes a long wait over, since it knows its own time limit and
// can say why it waits. The agent first gets some time to turn to another model.
constexpr std::chrono::minutes long_wait{1};
constexpr std::chrono::seconds time_to_fall_back{15};

}  // namespace

RoundWatch::RoundWatch(Loop& loop, Path task_folder, std::optional<Duration> limit, Endings endings)
    : task_folder_(std::move(task_folder)),
      left_(limit),
      endings_(std::move(endings)),
      next_look_(loop.after(between_looks_at_ledger, [this] { look(); })) {}

void RoundWatch::look() {
    const auto trouble = ledger_in(task_folder_).value_or(protocol::Ledger{}).trouble;
    const bool is_long_wait =
        trouble.passes() && trouble.until > time_now() + long_wait && time_now() > trouble.latest + time_to_fall_back;
    if (trouble.needs_user() || is_long_wait) return endings_.model_is_lost();
    const auto now = Clock::now();
    const auto passed = now - std::exchange(looked_, now);
    const bool is_waiting = trouble.passes() && time_now() < std::max(trouble.latest, trouble.until) + longest_back_off;
    if (left_ && !is_waiting) *left_ -= passed;
    if (left_ && *left_ <= Clock::duration{}) return endings_.out_of_time();
    next_look_->due = now + between_looks_at_ledger;
}

}  // namespace berm
