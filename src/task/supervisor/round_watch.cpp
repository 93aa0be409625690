#include "task/supervisor/round_watch.hpp"

#include "task/store/spending.hpp"

namespace berm {
namespace {

constexpr Duration between_looks_at_ledger{500};
// An agent that has not asked again this long after it could is not waiting for the model.
constexpr std::chrono::minutes longest_back_off{2};

}  // namespace

RoundWatch::RoundWatch(Loop& loop, Path task_folder, std::optional<Duration> limit, Endings endings)
    : task_folder_(std::move(task_folder)),
      left_(limit),
      endings_(std::move(endings)),
      next_look_(loop.after(between_looks_at_ledger, [this] { look(); })) {}

void RoundWatch::look() {
    const auto trouble = ledger_in(task_folder_).value_or(protocol::Ledger{}).trouble;
    if (trouble.needs_user()) return endings_.model_needs_user();
    const auto now = Clock::now();
    const auto passed = now - std::exchange(looked_, now);
    const bool is_waiting = trouble.passes() && time_now() < std::max(trouble.latest, trouble.until) + longest_back_off;
    if (left_ && !is_waiting) *left_ -= passed;
    if (left_ && *left_ <= Clock::duration{}) return endings_.out_of_time();
    next_look_->due = now + between_looks_at_ledger;
}

}  // namespace berm
