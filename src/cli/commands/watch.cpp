// `watch`, `approvals`, `approve` and `deny`: seeing the tasks of every repository, and answering their questions.

#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/loop.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/tasks/live_status.hpp"
#include "cli/terminal/terminal.hpp"
#include "remote/laptop_link.hpp"
#include "remote/port_sockets.hpp"
#include "task/result/added.hpp"
#include "task/store/project.hpp"
#include "task/store/spending.hpp"

namespace berm::cli {
namespace {

using protocol::Choice;

constexpr Duration refresh_time = std::chrono::seconds(1);

enum class Extent : std::uint8_t { running, all };

// The user's tasks in every repository: running ones first, then the newest.
std::vector<LiveTask> look_at_tasks(const Host& host, Extent extent) {
    std::vector<LiveTask> tasks;
    for (const auto& store : Store::all(host.data)) {
        for (const auto& name : store.task_names()) {
            const auto folder = store.path_of(name);
            if (extent == Extent::running && !exists(folder / TaskFolder::control_socket)) continue;
            auto task = store.load(name);
            if (!task || is_part(*task)) continue;
            const auto state = task->state();
            auto& live = tasks.emplace_back(std::move(task->record), state, folder);
            if (extent == Extent::all) live.last_decision = last_decision_in(task->folder.log_file());
            if (extent == Extent::all) live.ledger = ledger_in(folder).value_or(protocol::Ledger{});
            if (state == TaskState::running) live.status = status_of_task(folder);
        }
    }
    std::ranges::sort(tasks, std::greater{}, [](const LiveTask& task) {
        return std::pair{task.state == TaskState::running, task.record.created};
    });
    return tasks;
}

// Returns what to tell the user.
Result<std::string> send_reply(const LiveTask& task, const protocol::Reply& reply) {
    const auto answer = pass_reply(task.folder, reply);
    if (!answer) return refuse("{} has ended, so {} is no longer waiting", task.record.name, reply.id);
    const auto words = join(answer->summary, " ");
    return answer->status == 0 ? Result<std::string>(words) : refuse("{}", words);
}

Result<int> list_questions(const Arguments& arguments) {
    const auto tasks = look_at_tasks(TRY(Host::find()), Extent::running);
    if (arguments.options.has(json_option)) {
        print(questions_as_json(tasks));
        return 0;
    }
    std::string text;
    for (const auto& task : tasks) {
        const auto* laptop = remote::laptop();
        const auto checkout = laptop != nullptr ? laptop->on_laptop(task.record.checkout) : task.record.checkout;
        for (const auto& question : task.questions()) {
            text += fmt::format("{}  {}  {}\n        in {}; {}\n", question.id, task.record.name,
                                inert(question.subject), inert(checkout.str()), inert(question.why));
        }
    }
    print(text);
    say(text.empty() ? "nothing is waiting" : "next: `berm approve ID`, `berm approve ID --task` or `berm deny ID`");
    return 0;
}

Result<int> reply(const std::string& id, Choice choice) {
    const auto tasks = look_at_tasks(TRY(Host::find()), Extent::running);
    const auto has_it = [&](const LiveTask& task) {
        return std::ranges::count(task.questions(), id, &protocol::Question::id) != 0;
    };
    const auto holders = std::ranges::count_if(tasks, has_it);
    if (holders == 0) return refuse("no question {} is waiting. `berm approvals` lists those that are", id);
    if (holders > 1) return fail("two tasks have a question {}. Answer it in `berm watch`", id);
    say(TRY(send_reply(*std::ranges::find_if(tasks, has_it), {id, choice})));
    return 0;
}

class Board {
public:
    explicit Board(const Host& host) : host_(host) {}

    void refresh() {
        earlier_ = std::exchange(tasks_, look_at_tasks(host_, Extent::all));
        const auto now = Clock::now();
        interval_ = now - std::exchange(refreshed_, now);
    }

    [[nodiscard]] Strings lines(std::size_t width) const {
        Strings lines;
        for (const auto& task : tasks_) {
            for (const auto& question : task.questions()) {
                const bool chosen = is_chosen(task, question);
                const auto text = wrapped(
                    fmt::format("{} {} {}: {}", chosen ? ">" : "?", question.id, task.record.name, question.subject),
                    width);
                lines.push_back(text.front() + (text.size() > 1 && !chosen ? ">" : ""));
                if (!chosen) continue;
                lines.insert(lines.end(), text.begin() + 1, text.end());
                append(lines, wrapped(fmt::format("  {}. y: yes, {}   t: {} in this task   n: no", question.why,
                                                  question.once, question.scope),
                                      width));
            }
        }
        if (!lines.empty()) lines.emplace_back();
        // A narrow screen has the last decision on a line of its own.
        const bool is_wide = width >= 120;
        const auto row = [&](const std::string& decision, auto... cells) {
            lines.push_back(wrapped(fmt::format("{:16} {:12.12} {:11} {:>4} {:>6} {:>5} {:>6}  {}", cells...,
                                                is_wide ? decision : ""),
                                    width)
                                .front());
        };
        row("LAST DECISION", "TASK", "PROJECT", "STATE", "CPU", "MEMORY", "PROCS", "DISK");
        for (const auto& task : tasks_) {
            const auto use = task.status.value_or(protocol::Status{}).use;
            const auto if_live = [&](const std::string& text) { return task.status ? text : "-"; };
            row(task.last_decision, task.record.name.str(), inert(task.record.checkout.name()),
                activity_of(task.state, task.status), cpu_of(task), if_live(Bytes{use.memory}.str()),
                if_live(std::to_string(use.processes)), if_live(Bytes{use.disk}.str()));
            if (!is_wide && !task.last_decision.empty())
                lines.push_back(wrapped("  " + task.last_decision, width).front());
            if (task.ledger.usage.requests != 0)
                lines.push_back(wrapped("  used " + describe(task.ledger.usage), width).front());
            if (task.state == TaskState::running && task.ledger.trouble.kind != Trouble::Kind::none)
                lines.push_back(wrapped("  " + describe(task.ledger.trouble), width).front());
            for (const auto& line : port_lines(task.record.name, task.status))
                append(lines, wrapped("  " + line, width));
        }
        if (tasks_.empty()) lines.emplace_back("No tasks yet.");
        return lines;
    }

    // Nothing is chosen unasked, so that a key never answers a question which has only just appeared.
    void move_choice(int step) {
        std::vector<std::pair<Path, std::string>> all;
        for (const auto& task : tasks_) {
            for (const auto& question : task.questions()) all.emplace_back(task.folder, question.id);
        }
        if (all.empty()) return;
        const auto at = std::ranges::find(all, chosen_) - all.begin();
        chosen_ = all[at == std::ssize(all) ? 0 : std::clamp<std::ptrdiff_t>(at + step, 0, std::ssize(all) - 1)];
    }

    std::string answer(Choice choice) {
        const auto [folder, id] = std::exchange(chosen_, {});
        const auto task = std::ranges::find(tasks_, folder, &LiveTask::folder);
        if (task == tasks_.end()) return "choose a question first, with the arrow keys";
        const auto report = send_reply(*task, {id, choice});
        refresh();
        return report ? *report : report.error().message;
    }

    [[nodiscard]] const std::vector<LiveTask>& tasks() const { return tasks_; }

private:
    [[nodiscard]] bool is_chosen(const LiveTask& task, const protocol::Question& question) const {
        return chosen_.first == task.folder && chosen_.second == question.id;
    }

    [[nodiscard]] std::string cpu_of(const LiveTask& task) const {
        const auto before = std::ranges::find(earlier_, task.folder, &LiveTask::folder);
        if (!task.status || before == earlier_.end() || !before->status) return "-";
        const auto then = before->status->use.cpu_milliseconds;
        const Duration used(std::max(task.status->use.cpu_milliseconds, then) - then);
        return fmt::format("{}%", used * 100 / std::max<Clock::duration>(interval_, Duration(1)));
    }

    const Host& host_;
    std::vector<LiveTask> tasks_;
    std::vector<LiveTask> earlier_;
    Clock::time_point refreshed_;
    Clock::duration interval_{};
    std::pair<Path, std::string> chosen_;
};

void draw(const Board& board, const std::string& message) {
    const auto size = window_size().value_or(protocol::WindowSize{});
    const auto width = std::max<std::size_t>(size.columns, 20) - 1;
    auto lines = board.lines(width);
    const auto room = std::max<std::ptrdiff_t>(size.rows, 3) - 2;
    const auto chosen = std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("> q"); });
    if (chosen != lines.end() && chosen - lines.begin() > room / 3) lines.erase(lines.begin(), chosen - (room / 3));
    lines.resize(room);
    lines.push_back(wrapped(message, width).front());
    lines.push_back(wrapped("Up, Down: choose a question   y, t, n: answer it   q: quit", width).front());
    print("\033[H\033[2K" + join(lines, "\r\n\033[2K"));
}

Result<> show_live(Board& board) {
    Loop loop;
    bool done = false;
    std::string message;
    const auto signals =
        TRY(loop.on_signals({SIGTERM, SIGHUP, SIGINT, SIGWINCH}, [&](int signal) { done = signal != SIGWINCH; }));
    const auto keys = loop.watch(STDIN_FILENO, POLLIN, [&] {
        const auto typed = read_some(STDIN_FILENO).value_or("");
        done = typed.empty() || typed.find_first_of("q\x03\x04") != std::string::npos;
        // "A" and "B" end the arrows' sequences.
        for (const char key : typed) {
            if (key == 'k' || key == 'A') board.move_choice(-1);
            if (key == 'j' || key == 'B' || key == '\t') board.move_choice(1);
        }
        // An answer counts only when typed alone, so that the chosen question has been on the screen.
        if (typed == "y") message = board.answer(Choice::once);
        if (typed == "t") message = board.answer(Choice::for_task);
        if (typed == "n") message = board.answer(Choice::no);
    });
    Loop::Watch timer;
    timer = loop.after(refresh_time, [&] {
        board.refresh();
        timer->due = Clock::now() + refresh_time;
    });
    remote::ask_for_input();
    const RawMode raw;
    print("\033[?1049h\033[?25l");
    while (!done) {
        for (const auto& task : board.tasks()) {
            if (task.status) remote::show_ports_of(task.folder);
        }
        draw(board, message);
        loop.turn();
    }
    print("\033[?25h\033[?1049l");
    return {};
}

Result<int> watch(const Arguments& arguments) {
    const auto host = TRY(Host::find());
    Board board(host);
    board.refresh();
    if (arguments.options.has(json_option)) {
        print(live_tasks_as_json(board.tasks()));
    } else if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
        print(join(board.lines(4096), "\n") + "\n");
    } else {
        TRY(show_live(board));
    }
    return 0;
}

}  // namespace

Handlers watch_handlers() {
    return {{"approvals", list_questions},
            {"approve",
             [](const Arguments& arguments) {
                 return reply(arguments.operand, arguments.options.has(task_option) ? Choice::for_task : Choice::once);
             }},
            {"deny", [](const Arguments& arguments) { return reply(arguments.operand, Choice::no); }},
            {"watch", watch}};
}

}  // namespace berm::cli
