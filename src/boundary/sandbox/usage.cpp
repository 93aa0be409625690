#include "boundary/sandbox/usage.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <set>

#include "base/tree.hpp"
#include "boundary/sandbox/root.hpp"

namespace berm::confine {
namespace {

// Every process but the guest.
std::vector<Path> processes_of(const Path& box_root) {
    std::vector<Path> processes;
    for (const auto& name : names_in(box_root / "proc")) {
        if (parse_unsigned(name).value_or(0) > 1) processes.push_back(box_root / "proc" / name);
    }
    return processes;
}

std::uint64_t sum_of_kilobytes(const std::string& lines, const std::array<const char*, 3>& fields) {
    std::uint64_t bytes = 0;
    for (const char* field : fields) bytes += parse_unsigned(cut(field_of(lines, field), ' ').first).value_or(0) * 1024;
    return bytes;
}

// Once the first thread has ended, only the others show the process's memory.
std::string read_about(const Path& process, const char* file, const char* needed_field) {
    auto lines = contents_of(process / file);
    if (!field_of(lines, needed_field).empty()) return lines;
    for (const auto& thread : names_in(process / "task")) {
        lines = contents_of(process / "task" / thread / file);
        if (!field_of(lines, needed_field).empty()) return lines;
    }
    return {};
}

std::uint64_t resident_size(const Path& process) {
    return sum_of_kilobytes(read_about(process, "status", "RssAnon"), {"RssAnon", "RssShmem", "VmSwap"});
}

std::uint64_t proportional_size(const Path& process) {
    const auto rollup = read_about(process, "smaps_rollup", "Pss_Anon");
    return rollup.empty() ? resident_size(process) : sum_of_kilobytes(rollup, {"Pss_Anon", "Pss_Shmem", "SwapPss"});
}

MemoryUse sum_memory(const Path& box_root, std::uint64_t (*size_of)(const Path&)) {
    MemoryUse use;
    for (const char* folder : memory_folders) {
        struct statvfs space{};
        if (statvfs((box_root / folder).c_str(), &space) == 0)
            use.total.count += (space.f_blocks - space.f_bfree) * space.f_frsize;
    }
    std::uint64_t most = 0;
    for (const auto& process : processes_of(box_root)) {
        const auto size = size_of(process);
        use.total.count += size;
        if (size <= most) continue;
        most = size;
        use.largest = process;
    }
    use.largest_matters = most >= use.total.count / 16;
    return use;
}

std::uint64_t bytes_of(const FileStatus& status) {
    return static_cast<std::uint64_t>(status.st_blocks) * 512;
}

// System V shared memory lives on when no process has it attached.
Bytes shared_segments_of(const Path& box) {
    const auto ipc = open_file(box / "ns/ipc", O_RDONLY);
    shm_info totals{};
    if (!ipc || setns(ipc->get(), CLONE_NEWIPC) != 0 || shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&totals)) < 0)
        return {};
    return {(totals.shm_rss + totals.shm_swp) * static_cast<std::uint64_t>(getpagesize())};
}

}  // namespace

MemoryUse measure_memory(const Path& box_root, Bytes limit) {
    auto use = sum_memory(box_root, resident_size);
    return use.total > limit ? sum_memory(box_root, proportional_size) : use;
}

ProcessUse measure_processes(const Path& box_root) {
    auto processes = processes_of(box_root);
    ProcessUse use{static_cast<std::uint32_t>(processes.size())};
    processes.push_back(box_root / "proc/1");
    for (const auto& process : processes) {
        const auto stat = contents_of(process / "stat");
        const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
        // In user and in kernel mode, its own and those of the children that it has waited for.
        for (std::size_t at = 11; at < 15 && at < fields.size(); ++at)
            use.cpu_milliseconds += parse_unsigned(fields[at]).value_or(0) * 1000 / sysconf(_SC_CLK_TCK);
    }
    return use;
}

Bytes measure_folder(const Path& folder) {
    Bytes size;
    std::set<ino_t> linked;
    if (const auto top = open_file(folder, O_RDONLY | O_DIRECTORY)) {
        walk_tree(*top, [&](const std::string& /*name*/, const FileStatus& status) {
            if (status.st_nlink > 1 && !linked.insert(status.st_ino).second) return;
            // An empty file costs an inode, and those run out too.
            size.count += std::max<std::uint64_t>(bytes_of(status), 1024);
        });
    }
    return size;
}

StorageUse measure_storage(const Path& box, const Path& state) {
    // The box's owner has every capability in its namespace, and so over the files that it made.
    if (const auto users = open_file(box / "ns/user", O_RDONLY); users && geteuid() != 0) {
        setns(users->get(), CLONE_NEWUSER);
    }
    StorageUse use{.disk = measure_folder(state)};
    use.memory_files = shared_segments_of(box);
    std::set<std::pair<dev_t, ino_t>> seen;
    for (const auto& process : processes_of(box / "root")) {
        for (const auto& number : names_in(process / "fd")) {
            const auto link = process / "fd" / number;
            FileStatus status{};
            if (stat(link.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 0) continue;
            if (!seen.emplace(status.st_dev, status.st_ino).second) continue;
            (read_link(link).value_or("").starts_with("/memfd:") ? use.memory_files : use.disk).count +=
                bytes_of(status);
        }
    }
    return use;
}

}  // namespace berm::confine
