#include "cli/attempts/runner.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "base/console.hpp"
#include "cli/attempts/audience.hpp"
#include "cli/attempts/lineup.hpp"
#include "cli/tasks/running_task.hpp"
#include "task/result/gates.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/summary.hpp"
#include "task/store/spending.hpp"
#include "task/supervisor/notifier.hpp"
#include "verdict/attempts/choice.hpp"
#include "verdict/attempts/ranking.hpp"
#include "verdict/attempts/standings.hpp"
#include "verdict/loop/restart.hpp"

namespace berm::cli {
namespace {

// The attempts that began at once reach the time limit by themselves, and say so.
constexpr Duration grace_past_timeout = std::chrono::seconds(2);

Result<> drive_attempt(const Project& project, Attempt& attempt, Attachment attachment) {
    using protocol::Wire;
    const auto follow = [](Launched launched) { return collect(std::move(launched)); };
    TRY(drive_loop(project, attempt.task, {{Wire::nothing, Wire::pipe, Wire::with_output}, attachment, follow, false}));
    attempt.membership.left_at = TRY(work_of(project, attempt.task)).tip.str();
    attempt.membership.sandboxes = attempt.task.record.sandbox_number;
    return save_membership(attempt.task.folder, attempt.membership);
}

class AttemptRunner {
public:
    AttemptRunner(const Project& project, Task& main, Attachment attachment, Settings settings)
        : project_(project),
          main_(main),
          attachment_(attachment),
          settings_(std::move(settings)),
          audience_(main, [this] { stop(); }) {}

    Result<bool> run() {
        const auto started = Clock::now();
        main_.record.loop.value().is_under_way = true;
        TRY(main_.save());
        TRY(audience_.listen(loop_));
        signals_ = TRY(loop_.on_signals({SIGINT, SIGTERM}, [this](int /*signal*/) { stop(); }));
        TRY(run_attempts());
        if (!is_stopped_) TRY(cross_test());
        disable_restart(project_, main_);

        const auto summary = TRY(conclude());
        const bool is_green = !is_stopped_ && main_.record.loop.value().is_finished();
        for (const auto& line : summary) say(line);
        audience_.dismiss({static_cast<std::uint8_t>(is_green ? 0 : 1), summary, is_stopped_});
        if (!is_stopped_) {
            Notifier({.notify = settings_.notify, .search_path = project_.repository.git.variable("PATH")},
                     main_.name())
                .tell_end(is_green ? "the chosen attempt is green" : "the chosen attempt is not green",
                          {attachment_ == Attachment::attached, Clock::now() - started});
        }
        return is_green;
    }

private:
    // A forked process, whose lines are passed on.
    struct Job {
        std::optional<TaskName> attempt;  // that it drives
        Child child;
        Fd output;
        Records lines;
        Loop::Watch readable;
    };

    Result<> run_attempts() {
        for (const auto& [task, membership] : TRY(attempts_of(main_))) {
            if (!task.record.loop.value().is_finished()) queue_.emplace_back(task.name(), membership);
        }
        const auto at_once = std::min(TRY(attempts_at_once(project_, settings_)), queue_.size());
        if (!queue_.empty()) {
            audience_.tell(fmt::format("running {}, {} at a time{}", count_of(queue_.size(), "attempt"), at_once,
                                       settings_.memory ? fmt::format(", with {} each", *settings_.memory) : ""));
        }
        const auto deadline =
            !settings_.timeout ? nullptr : loop_.after(*settings_.timeout + grace_past_timeout, [this] {
                audience_.tell("the time limit was reached");
                end_attempts();
            });
        const auto began = Clock::now();
        while (!queue_.empty() || !jobs_.empty()) {
            if (settings_.timeout && Clock::now() - began >= *settings_.timeout) queue_.clear();
            if (!queue_.empty() && jobs_.size() < at_once) {
                const auto [name, membership] = queue_.front();
                queue_.pop_front();
                // One attempt that cannot start must not cost the night of the others.
                if (const auto started = start(name, membership); !started)
                    audience_.tell(fmt::format("{}: {}", name, started.error().message));
            } else if (!jobs_.empty()) {
                turn();
            }
        }
        return {};
    }

    Result<> start(const TaskName& name, const Membership& membership) {
        Attempt attempt{TRY(project_.store.load(name.str())), membership};
        TRY(hold_settled(project_, attempt.task));
        if (attempt.task.record.loop.value().is_finished()) return {};
        TRY(refresh_branch(project_, attempt.task, std::nullopt));
        TRY(attempt.task.folder.mark_running());
        return fork_job(name, [&] { return drive_attempt(project_, attempt, attachment_); });
    }

    // The clean rooms run in a child too, so that this process goes on answering.
    Result<> cross_test() {
        TRY(fork_job(std::nullopt, [&]() -> Result<> {
            return save_ranking(main_.folder, TRY(rank_attempts(project_, main_, CleanRooms::as_needed)));
        }));
        is_cross_testing_ = true;
        while (!jobs_.empty()) turn();
        return {};
    }

    Result<Strings> conclude() {
        TRY(hold_settled(project_, main_));
        main_.record.loop.value().is_under_way = false;
        auto ranking = TRY(rank_attempts(project_, main_, CleanRooms::none));
        for (auto& row : ranking.rows) {
            if (row.state == "queued") row.state = name_of(TaskState::finished);
        }
        TRY(save_ranking(main_.folder, ranking));
        TRY(renew_choice(project_, main_, ranking));
        TRY(main_.save());
        const auto attempts = TRY(read_attempts(main_.folder.path())).value();
        auto lines = table_of_attempts(ranking.rows, attempts.chosen);
        append(lines, describe_choice(main_.name(), attempts, ranking));
        append(lines, spending_lines(main_.folder.path()));
        append(lines, closing_lines(project_, main_));
        return lines;
    }

    // The child keeps the main task's lock, so that task is running for as long as any child is.
    Result<> fork_job(const std::optional<TaskName>& attempt, const std::function<Result<>()>& work) {
        auto output = TRY(make_pipe());
        const auto null = TRY(open_file("/dev/null", O_RDWR));
        const auto parent = getpid();
        auto child = TRY(Child::fork([&] {
            // Only this process hears Ctrl-C, and ends the attempts in good order. They also end if it is killed.
            setsid();
            signals_.reset();
            if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) return 1;
            audience_.close();
            output.reader.close();
            for (auto& job : jobs_) job.output.close();
            dup2(null.get(), STDIN_FILENO);
            dup2(null.get(), STDOUT_FILENO);
            dup2(output.writer.get(), STDERR_FILENO);
            const auto outcome = work();
            if (!outcome) say(outcome.error().message);
            return 0;
        }));
        const auto label = attempt ? attempt->str() + ": " : "";
        const auto pass_on = [this, label](std::string_view line) {
            if (line.starts_with("berm: ")) line = cut(line, ' ').second;
            // The tests' output would be unreadable among the others', and the main task's advice comes at the end.
            if (!line.starts_with("  ") && !line.starts_with("next: ")) audience_.tell(label + std::string(line));
        };
        auto& job = jobs_.emplace_back(Job{attempt, std::move(child), std::move(output.reader), {'\n', pass_on}});
        job.readable = loop_.watch(job.output.get(), POLLIN, [&job] {
            const auto bytes = read_some(job.output.get()).value_or("");
            job.lines.feed(bytes);
            if (bytes.empty()) job.readable.reset();
        });
        return {};
    }

    void turn() {
        loop_.turn();
        for (auto& job : jobs_) {
            if (job.readable) continue;
            const auto status = job.child.wait();
            if (status != 0 && job.attempt)
                audience_.tell(fmt::format("{}: it was interrupted (status {})", *job.attempt, status));
        }
        std::erase_if(jobs_, [](const Job& job) { return !job.readable; });
    }

    void stop() {
        if (std::exchange(is_stopped_, true)) return;
        audience_.tell("stopping the attempts");
        if (is_cross_testing_ && !jobs_.empty()) kill(jobs_.front().child.pid(), SIGTERM);
        end_attempts();
    }

    // Each is stopped as by `berm stop`, which waits, and so needs a process.
    void end_attempts() {
        queue_.clear();
        Strings names;
        for (const auto& job : jobs_) {
            if (job.attempt) names.push_back(job.attempt->str());
        }
        for (const auto& name : names) {
            const auto forked = fork_job(std::nullopt, [&]() -> Result<> {
                TRY(stop_task(TRY(project_.store.load(name))));
                return {};
            });
            if (!forked)
                audience_.tell(fmt::format("{}. End the attempt with `berm stop {}`", forked.error().message, name));
        }
    }

    const Project& project_;
    Task& main_;
    Attachment attachment_;
    Settings settings_;
    Loop loop_;
    Loop::Watch signals_;
    Audience audience_;
    std::deque<std::pair<TaskName, Membership>> queue_;
    std::list<Job> jobs_;
    bool is_stopped_ = false;
    bool is_cross_testing_ = false;
};

}  // namespace

Result<bool> drive_attempts(const Project& project, Task& main, const Looping& looping) {
    auto configuration = TRY(configure_again(project, main.record, main.record.options));
    TRY(main.folder.mark_running());
    return AttemptRunner(project, main, looping.attachment, std::move(configuration.settings)).run();
}

}  // namespace berm::cli
