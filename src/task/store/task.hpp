#pragma once

// A task on disk: its folder and its record. The log file also carries three locks, which the kernel drops when their
// holder dies: one says that a supervisor is alive, one is held by whoever changes the task, and one guards amendments.

#include "task/store/events.hpp"
#include "task/store/record.hpp"

namespace berm {

enum class TaskState : std::uint8_t { running, finished, interrupted };
std::string_view name_of(TaskState state);

class TaskFolder {
public:
    static Result<TaskFolder> open(const Path& path);
    // The folder of this task's part in another repository. Its log is a hard link to this one's, so the locks that
    // this object holds count for both.
    [[nodiscard]] Result<TaskFolder> for_part(const Path& path) const;

    [[nodiscard]] const Path& path() const { return path_; }
    [[nodiscard]] Path record_file() const { return path_ / "task.json"; }
    [[nodiscard]] Path log_file() const { return path_ / "log.jsonl"; }
    [[nodiscard]] Path amendments_file() const { return path_ / "amendments.json"; }
    [[nodiscard]] Path output_file() const { return path_ / "output"; }
    [[nodiscard]] Path transcript_file() const { return path_ / "transcript.jsonl"; }
    [[nodiscard]] Path rounds_file() const { return path_ / "rounds.jsonl"; }
    [[nodiscard]] Path sandbox(int number) const { return path_ / fmt::format("sandbox-{}", number); }
    static constexpr const char* control_socket = "control";

    [[nodiscard]] bool is_running() const;
    [[nodiscard]] bool is_removed() const;
    // Waits for other changes. False if the task is running, or was removed meanwhile.
    [[nodiscard]] bool lock_for_change() const;
    // Needs the lock for change. Both locks pass to a forked child, and last until its copy is closed.
    Result<> mark_running() const;
    Result<> with_amendments_locked(const std::function<Result<>()>& act) const;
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
    bool is_beside = false;  // another process holds the task, so this one may only amend its record

    static Result<Task> load(const Path& path);
    Result<> reload();
    Result<> save() const;
    // Takes the lock for change and reads the record afresh. A running task is an error.
    Result<> hold();
    // Changes the record here, and leaves the change for whoever holds the task.
    Result<> amend(const std::function<void(Amendments&)>& change);
    // Makes the amendments part of the record. The caller holds the task.
    Result<> take_amendments();

    // May read the record afresh, since a task can finish at any moment.
    TaskState state();
    [[nodiscard]] const TaskName& name() const { return record.name; }
    [[nodiscard]] Path sandbox() const { return folder.sandbox(record.sandbox_number); }
};

}  // namespace berm
