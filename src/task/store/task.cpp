#include "task/store/task.hpp"

#include "base/tree.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace berm {
namespace {

enum class Lock : std::uint8_t { running, change, amend };

struct flock range_of(Lock lock) {
    return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(lock), .l_len = 1};
}

bool try_lock(const Fd& file, Lock lock) {
    auto range = range_of(lock);
    return fcntl(file.get(), F_OFD_SETLK, &range) == 0;
}

Result<Amendments> read_amendments(const TaskFolder& folder) {
    const auto text = read_file(folder.amendments_file());
    if (!text && text.error().code == ENOENT) return Amendments{};
    auto amendments = text ? parse_amendments(*text) : Failure(text.error());
    if (!amendments) return fail("cannot read {}: {}", folder.amendments_file(), amendments.error().message);
    return amendments;
}

void apply(const Amendments& amendments, TaskRecord& record) {
    if (amendments.taken) {
        record.taken = amendments.taken;
        record.taken_as.reset();
    }
    if (!amendments.worktree.empty()) record.worktree = amendments.worktree;
    if (amendments.options) record.options = *amendments.options;
    for (const auto& found : amendments.verifications) add_verification(record.verifications, found);
    if (amendments.synced && record.unexported && amendments.synced_sandbox == record.sandbox_number)
        record.unexported->synced = amendments.synced;
}

Result<TaskRecord> read_record(const TaskFolder& folder) {
    // In this order, amendments that are taken in meanwhile are in one file or the other.
    const auto amendments = TRY(read_amendments(folder));
    const auto file = folder.record_file();
    auto record = parse_record(TRY(read_file(file)));
    if (!record) return fail("cannot open the task {} ({}): {}", file.parent().name(), file, record.error().message);
    apply(amendments, *record);
    return record;
}

}  // namespace

std::string_view name_of(TaskState state) {
    constexpr std::array names{"running", "finished", "interrupted"};
    return names.at(static_cast<std::size_t>(state));
}

Result<TaskFolder> TaskFolder::open(const Path& path) {
    TaskFolder folder(path, {});
    folder.log_ = TRY(open_file(folder.log_file(), O_RDWR | O_CREAT | O_APPEND));
    return folder;
}

Result<TaskFolder> TaskFolder::for_part(const Path& path) const {
    return TaskFolder(path, TRY(own(fcntl(log_.get(), F_DUPFD_CLOEXEC, 0), "open", log_file().str())));
}

bool TaskFolder::is_running() const {
    auto range = range_of(Lock::running);
    return fcntl(log_.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool TaskFolder::is_removed() const {
    return status_of(log_, "").value_or(FileStatus{}).st_nlink == 0;
}

bool TaskFolder::lock_for_change() const {
    // A blocking wait could be for a `resume`, which holds the lock for as long as it runs.
    while (!try_lock(log_, Lock::change)) {
        if ((errno != EAGAIN && errno != EACCES) || is_running()) return false;
        usleep(5000);
    }
    return !is_removed();
}

Result<> TaskFolder::mark_running() const {
    return try_lock(log_, Lock::running) ? Result<>{} : system_failure("lock", log_file().str());
}

Result<> TaskFolder::with_amendments_locked(const std::function<Result<>()>& act) const {
    auto range = range_of(Lock::amend);
    TRY(check(TEMP_FAILURE_RETRY(fcntl(log_.get(), F_OFD_SETLKW, &range)), "lock", log_file().str()));
    auto outcome = act();
    range.l_type = F_UNLCK;
    fcntl(log_.get(), F_OFD_SETLK, &range);
    return outcome;
}

Result<Task> Task::load(const Path& path) {
    auto folder = TRY(TaskFolder::open(path));
    auto record = TRY(read_record(folder));
    return Task{std::move(folder), std::move(record)};
}

Result<> Task::reload() {
    record = TRY(read_record(folder));
    return {};
}

Result<> Task::save() const {
    return replace_file(folder.record_file(), to_text(record),
                        record.throwaway ? Durability::cached : Durability::on_disk);
}

Result<> Task::hold() {
    if (folder.lock_for_change()) {
        TRY(reload());
        return take_amendments();
    }
    if (!folder.is_running()) return fail("the task {} has just been removed", name());
    return refuse("{0} is still running. Wait for it with `berm attach {0}`, or end it with `berm stop {0}`", name());
}

Result<> Task::amend(const std::function<void(Amendments&)>& change) {
    return folder.with_amendments_locked([&]() -> Result<> {
        auto amendments = TRY(read_amendments(folder));
        change(amendments);
        apply(amendments, record);
        return replace_file(folder.amendments_file(), to_text(amendments), Durability::on_disk);
    });
}

Result<> Task::take_amendments() {
    if (!exists(folder.amendments_file())) return {};
    return folder.with_amendments_locked([&]() -> Result<> {
        apply(TRY(read_amendments(folder)), record);
        TRY(save());
        return remove_tree(folder.amendments_file());
    });
}

TaskState Task::state() {
    if (folder.is_running()) return TaskState::running;
    if (record.unexported || record.loop) best_effort(reload());
    const bool lost_its_loop = record.loop && record.loop->is_under_way;
    return record.unexported || record.ending == Ending::interrupted || lost_its_loop ? TaskState::interrupted
                                                                                      : TaskState::finished;
}

}  // namespace berm
