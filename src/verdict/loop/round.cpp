#include "verdict/loop/round.hpp"

#include <deque>

#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/store/rounds.hpp"
#include "task/store/spending.hpp"
#include "task/store/transcript.hpp"
#include "verdict/loop/pause.hpp"

namespace berm {
namespace {

std::string earlier_tries(const Task& task, std::size_t step) {
    constexpr std::size_t most_told = 5;
    constexpr std::size_t longest = 400;
    const auto brief = [](std::string text) {
        std::ranges::replace(text, '\n', ' ');
        return wrapped(text, longest).front();
    };
    std::deque<std::string> tries;
    for_each_round(task.folder, [&](const RoundReport& round) {
        if (round.step != step || (round.changed.empty() && round.outcome == agent_lost_model)) return;
        tries.push_back(fmt::format(
            "- Round {}{}: {}.{}\n", round.number, round.changed.empty() ? "" : " changed " + brief(round.changed),
            brief(round.outcome), round.last_words.empty() ? "" : " It ended with: " + brief(round.last_words)));
        if (tries.size() > most_told) tries.pop_front();
    });
    if (tries.empty()) return "";
    return "\nEarlier rounds tried this step. Do not repeat what failed.\n" + join({tries.begin(), tries.end()}, "");
}

std::string prompt_of_round(const Task& task) {
    const auto& loop = task.record.loop.value();
    auto prompt = loop.steps[loop.steps_done] + "\n";
    if (!loop.context.empty())
        prompt +=
            fmt::format("\nThat is one step of a plan. Do only that step. The plan also says:\n\n{}\n", loop.context);
    prompt += earlier_tries(task, loop.note_on(loop.steps_done).number);
    return prompt + (loop.failure.empty() ? "" : "\n" + loop.failure);
}

class RoundRunner {
public:
    RoundRunner(const TaskContext& context, const Looping& looping, const std::function<void(const std::string&)>& tell)
        : context_(context), task_(context.task), looping_(looping), tell_(tell) {
        const auto& loop = task_.record.loop.value();
        const auto limit = context.configuration.settings.round_timeout;
        round_ = {prompt_of_round(task_),
                  {fmt::format("BERM_ROUND={}", loop.rounds + 1),
                   fmt::format("BERM_STEP={}", loop.note_on(loop.steps_done).number)},
                  context.deadline,
                  limit == Duration{} ? std::nullopt : std::optional(limit)};
    }

    Result<RoundEnd> run(const ObjectId& tip) {
        round_.tip = tip;
        const auto& loop = task_.record.loop.value();
        const auto before = TRY(ledger_in(task_.folder.path())).usage;
        const auto place = mark_transcript(
            task_.folder, fmt::format("round {}, step {}: {}", loop.rounds + 1, loop.note_on(loop.steps_done).number,
                                      subject_line_of(loop.steps[loop.steps_done])));
        RoundEnd end;
        for (bool goes_on = true; goes_on;) {
            end = TRY(run_sandbox());
            round_.tip.reset();
            const bool is_cut_short = end.trouble.passes() && end.status != exit_status::timed_out;
            goes_on = is_cut_short && TRY(wait_out(end.trouble));
        }
        const auto spent = TRY(ledger_in(task_.folder.path())).usage - before;
        end.tokens = static_cast<std::uint64_t>(std::max(spent.tokens(), Tokens{}));
        end.last_words = last_words_in(task_.folder, place);
        return end;
    }

private:
    [[nodiscard]] Failure stopped() const {
        return Failure(Error{fmt::format("{} was stopped", task_.name()), stopped_by_user});
    }

    Result<RoundEnd> run_sandbox() {
        const auto& loop = task_.record.loop.value();
        LaunchRequest request{.command = loop.command, .wiring = looping_.wiring, .attachment = looping_.attachment};
        request.round = round_;
        if (loop.command.empty()) {
            const char* opening =
                "The model was out of reach for a while. Go on from where you were. The task is still:\n\n";
            request.agent = {.prompt = (round_.continues ? opening : "") + round_.prompt};
        }
        const auto began = time_now();
        TRY(count_round(1));
        auto launched = launch_resumed(context_.project, task_, std::nullopt, request);
        if (!launched) return explain(launched.error());
        const auto ran = TRY(looping_.follow(std::move(*launched)));
        TRY(hold_settled(context_.project, task_));
        if (ran.stopped) return stopped();
        round_.continues = true;
        const auto trouble = TRY(ledger_in(task_.folder.path())).trouble;
        if (round_.time_left && trouble.passes())
            round_.time_left = std::max(*round_.time_left - std::max(trouble.since - began, Duration{}), Duration(1));
        return RoundEnd{ran.status, trouble};
    }

    // A round counts once, and only if its first sandbox starts.
    Result<> count_round(int change) {
        if (round_.continues) return {};
        if (change < 0) TRY(task_.reload());
        task_.record.loop.value().rounds += change;
        return task_.save();
    }

    // A local server that has never answered is more likely misnamed than away.
    Result<RoundEnd> explain(const Error& error) {
        TRY(count_round(-1));
        if (!mentions(error.message, no_model_server) || TRY(ledger_in(task_.folder.path())).usage.requests == 0)
            return Failure(error);
        return RoundEnd{exit_status::berm_failed, {Trouble::Kind::unreachable, std::string(no_model_server)}};
    }

    // False if waiting is of no use.
    Result<bool> wait_out(const Trouble& trouble) {
        const auto now = time_now();
        const auto until = back_off_.time_to_go_on(trouble, TRY(ledger_in(task_.folder.path())).usage, now);
        if (!until) return false;
        if (context_.deadline && Clock::now() + (*until - now) >= *context_.deadline) return false;
        const auto reason =
            fmt::format("{}, so the loop waits {}, until {} UTC", describe(trouble),
                        describe(std::chrono::ceil<std::chrono::seconds>(*until - now)), rfc3339(*until).substr(11, 8));
        tell_(reason);
        if (!TRY(pause_loop(task_, *until, reason))) return stopped();
        return true;
    }

    const TaskContext& context_;
    Task& task_;
    const Looping& looping_;
    const std::function<void(const std::string&)>& tell_;
    Round round_;
    BackOff back_off_;
};

}  // namespace

Result<RoundEnd> run_round(const TaskContext& context, const ObjectId& tip, const Looping& looping,
                           const std::function<void(const std::string&)>& tell) {
    return RoundRunner(context, looping, tell).run(tip);
}

}  // namespace berm
