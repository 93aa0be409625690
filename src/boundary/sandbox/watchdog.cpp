#include "boundary/sandbox/watchdog.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace berm::confine {
namespace {

constexpr Duration interval{100};
// A task that is still writing is stopped when the disk has only this much left, which its export will need.
constexpr Bytes disk_reserve = mebibytes(32);

std::string disk_message(Bytes limit) {
    return fmt::format("the disk limit of {} was reached. Raise it with --disk", limit);
}

}  // namespace

Watchdog::Watchdog(Loop& loop, Watched watched, std::function<void(const LimitBreach&)> on_breach)
    : loop_(loop),
      watched_(std::move(watched)),
      on_breach_(std::move(on_breach)),
      timer_(loop.after(interval, [this] { look(); })),
      next_survey_(Clock::now() + std::chrono::seconds(1)),
      free_at_survey_(free_space(watched_.state).value_or(0)) {}

void Watchdog::look() {
    const auto started = Clock::now();
    check_memory();
    check_disk();
    // Thousands of processes take a while to measure.
    timer_->due = Clock::now() + std::max<Clock::duration>(interval, 2 * (Clock::now() - started));
}

void Watchdog::report_memory(std::string_view what, bool ends_task) {
    on_breach_({fmt::format("the memory limit of {} was reached, and {}. Raise it with --memory",
                            watched_.limits.memory, what),
                ends_task});
}

void Watchdog::report_memory_kills() {
    const auto kills = watched_.group.kills();
    if (std::exchange(memory_kills_, kills) < kills) report_memory("a process was killed", false);
}

protocol::ResourceUse Watchdog::resource_use() const {
    const Path root = watched_.box / "root";
    const auto processes = measure_processes(root);
    // A user cannot look into Docker's containers.
    const auto memory = processes.count == 0 && watched_.group ? watched_.group.used()
                                                               : measure_memory(root, watched_.limits.memory).total;
    return {processes.cpu_milliseconds, memory.count,
            surveyed_.disk.count - std::min(surveyed_.disk.count, watched_.head_start.count), processes.count};
}

Bytes Watchdog::exact_memory() const {
    const auto measured = measure_memory(watched_.box / "root", {}).total;
    return measured.count == 0 && watched_.group ? watched_.group.used() : measured;
}

void Watchdog::take_last_look() {
    report_memory_kills();
    const auto free = free_space(watched_.state).value_or(0);
    const auto limit = watched_.limits.disk;
    // The kernel stops a single file at the limit, and the program that wrote it may say nothing.
    if ((surveyor_ || surveyed_.disk.count + free_at_survey_ >= free + (limit.count / 2)) &&
        measure_folder(watched_.state).count >= limit.count + watched_.head_start.count) {
        on_breach_({disk_message(limit), false});
    }
}

void Watchdog::check_memory() {
    if (watched_.group) return report_memory_kills();
    const auto limit = watched_.limits.memory;
    if (surveyed_.memory_files > limit) return report_memory("the task was ended", true);
    const auto use = measure_memory(watched_.box / "root", limit);
    if (use.total <= limit) return;
    const auto largest = open_file(use.largest, O_RDONLY | O_DIRECTORY);
    if (watched_.has_own_kernel || !use.largest_matters || !largest) return report_memory("the task was ended", true);
    const auto name = contents_of(use.largest / "comm");
    if (syscall(SYS_pidfd_send_signal, largest->get(), SIGKILL, nullptr, 0) == 0)
        report_memory(fmt::format("`{}` was killed", trim(name)), false);
}

// Between surveys the file system's free space stands in: the task cannot have written more than that space has shrunk.
void Watchdog::check_disk() {
    if (surveyor_) return;
    const auto free = free_space(watched_.state).value_or(0);
    const auto gone = free_at_survey_ - std::min(free, free_at_survey_);
    const bool may_be_over = surveyed_.disk.count + gone > watched_.limits.disk.count + watched_.head_start.count;
    if (Clock::now() < next_survey_ && !may_be_over && !(gone > 0 && free < disk_reserve.count)) return;
    free_at_survey_ = free;
    start_survey();
}

void Watchdog::start_survey() {
    auto pipe = make_pipe();
    if (!pipe) return;
    auto child = Child::fork([&] {
        close_all_except({pipe->writer.get()});
        const auto use = measure_storage(watched_.box, watched_.state);
        return write(pipe->writer.get(), &use, sizeof use) == sizeof use ? 0 : 1;
    });
    if (!child) return;
    surveyor_.emplace(std::move(*child));
    survey_started_ = Clock::now();
    survey_answer_ = std::move(pipe->reader);
    survey_watch_ = loop_.watch(survey_answer_.get(), POLLIN, [this] { finish_survey(); });
}

void Watchdog::finish_survey() {
    const auto answer = read_some(survey_answer_.get()).value_or("");
    survey_watch_.reset();
    surveyor_.reset();
    next_survey_ =
        Clock::now() + std::max<Clock::duration>(std::chrono::seconds(1), 50 * (Clock::now() - survey_started_));
    if (answer.size() != sizeof surveyed_) return;
    const auto before = surveyed_.disk;
    std::memcpy(&surveyed_, answer.data(), sizeof surveyed_);

    const auto limit = watched_.limits.disk;
    if (surveyed_.disk.count > limit.count + watched_.head_start.count) {
        on_breach_({disk_message(limit), true});
    } else if (surveyed_.disk > before && free_space(watched_.state).value_or(0) < disk_reserve.count) {
        on_breach_({"the disk is nearly full, so the task was ended. Free some space, then use `berm resume`", true});
    }
}

}  // namespace berm::confine
