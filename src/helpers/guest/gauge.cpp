// Measures what a task uses from the inside.
#include "helpers/guest/guest.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.hpp"

namespace berm::guest {

protocol::MachineUse measure_machine() {
    const auto number_in = [](std::string_view lines, std::string_view name) {
        return parse_unsigned(cut(field_of(lines, name), ' ').first).value_or(0);
    };
    protocol::MachineUse report{.memory_kills = number_in(contents_of("/proc/vmstat"), "oom_kill")};
    const auto memory = contents_of("/proc/meminfo");
    report.use.memory = (number_in(memory, "AnonPages") + number_in(memory, "Shmem")) * 1024;

    const auto statistics = contents_of("/proc/stat");
    const auto ticks = split(field_of(statistics, "cpu"), ' ');
    constexpr std::size_t busy_columns = 3;
    for (std::size_t column = 0; column < std::min(ticks.size(), busy_columns); ++column)
        report.use.cpu_milliseconds += parse_unsigned(ticks[column]).value_or(0) * 1000 / sysconf(_SC_CLK_TCK);
    for (const auto& name : names_in("/proc")) report.use.processes += parse_unsigned(name) ? 1 : 0;

    struct statvfs disk{};
    if (statvfs("/tmp", &disk) == 0) {
        report.disk_has_failed = (disk.f_flag & ST_RDONLY) != 0;
        report.use.disk = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
        report.disk_is_full = disk.f_bavail * disk.f_frsize < mebibytes(1).count || disk.f_favail == 0;
    }
    return report;
}

protocol::MachineUse measure_container() {
    // After the command's name, in /proc/PID/stat.
    constexpr std::size_t first_time = 11;
    constexpr std::size_t resident_pages = 21;
    protocol::MachineUse report;
    for (const auto& name : names_in("/proc")) {
        const auto line = parse_unsigned(name) ? contents_of(Path("/proc") / name / "stat") : "";
        const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
        if (fields.size() <= resident_pages) continue;
        ++report.use.processes;
        report.use.memory += parse_unsigned(fields[resident_pages]).value_or(0) * sysconf(_SC_PAGESIZE);
        for (auto column = first_time; column < first_time + 4; ++column)
            report.use.cpu_milliseconds += parse_unsigned(fields[column]).value_or(0) * 1000 / sysconf(_SC_CLK_TCK);
    }
    return report;
}

}  // namespace berm::guest
