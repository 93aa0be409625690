#pragma once

// A task on disk: its folder and its record. The log file also carries two locks, which the kernel drops when their
// holder dies: one says that a supervisor is alive, and the other is held by whoever changes the task.

#include "task/store/events.hpp"
#include "task/store/record.hpp"

namespace berm {

enum class TaskState : std::uint8_t { running, finished, interrupted };
std::string_view name_of(TaskState state);

class TaskFolder {
public:
    static Result<TaskFolder> open(const Path& path);

    [[nodiscard]] const Path& path() const { return path_; }
    [[nodiscard]] Path record_file() const { return path_ / "task.json"; }
    [[nodiscard]] Path log_file() const { return path_ / "log.jsonl"; }
    [[nodiscard]] Path output_file() const { return path_ / "output"; }
    [[nodiscard]] Path sandbox(int number) const { return path_ / fmt::format("sandbox-{}", number); }
    static constexpr const char* control_socket = "control";

    [[nodiscard]] bool is_running() const;
    [[nodiscard]] bool is_removed() const;
    // Waits for other changes. False if the task is running, or was removed meanwhile.
    [[nodiscard]] bool lock_for_change() const;
    // Needs the lock for change. Both locks pass to a forked child, and last until its copy is closed.
    Result<> mark_running() const;
    void unlock() { log_.close(); }

    void log(EventKind kind, std::string_view subject, Decision decision = Decision::none) const {
        if (is_logging_) append_event(log_, kind, subject, decision);
    }
    // Stops the logging of events and of output, in this process alone.
    void stop_logging() { is_logging_ = false; }
    [[nodiscard]] bool is_logging() const { return is_logging_; }

private:
    TaskFolder(Path path, Fd log) : path_(std::move(path)), log_(std::move(log)) {}
    Path path_;
    Fd log_;
    bool is_logging_ = true;
};

struct Task {
    TaskFolder folder;
    TaskRecord record;

    static Result<Task> load(const Path& path);
    Result<> reload();
    Result<> save() const;
    // Takes the lock for change and reads the record afresh. A running task is an error.
    Result<> hold();

    // May read the record afresh, since a task can finish at any moment.
    TaskState state();
    [[nodiscard]] const TaskName& name() const { return record.name; }
    [[nodiscard]] Path sandbox() const { return folder.sandbox(record.sandbox_number); }
};

}  // namespace berm
