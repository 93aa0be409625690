#pragma once

// Measures a running sandbox from outside: its memory, processes and disk. `box_root` is its root as /proc shows it.

#include "base/fd.hpp"
#include "base/path.hpp"
#include "base/units.hpp"

namespace berm::confine {

struct MemoryUse {
    Bytes total;
    Path largest;                  // the folder, in the box's /proc, of the process that holds most
    bool largest_matters = false;  // that process holds at least a sixteenth of the total
};

// Summing resident sizes is quick but counts shared pages more than once, so only a sum over `limit` is refined.
MemoryUse measure_memory(const Path& box_root, Bytes limit);

struct ProcessUse {
    std::uint32_t count = 0;
    std::uint64_t cpu_milliseconds = 0;  // of those that have ended, too
};

ProcessUse measure_processes(const Path& box_root);

Bytes measure_folder(const Path& folder);

struct StorageUse {
    Bytes disk;
    Bytes memory_files;  // memfds and shared segments, which no process need have mapped
};

// Walks all that the box wrote, and its open files, which is slow. Call this in a child: it enters the box's user
// namespace, so that no mode can hide a folder.
StorageUse measure_storage(const Path& box, const Path& state);

}  // namespace berm::confine
