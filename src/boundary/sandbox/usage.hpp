#pragma once

#include "base/fd.hpp"
#include "base/path.hpp"
#include "base/units.hpp"

// Measures a running box from outside. `box_root` is its root as /proc shows it.
namespace berm::confine {

struct MemoryUse {
    Bytes total;
    Path largest;  // the folder, in the box's /proc, of the process that holds most
    bool largest_matters = false;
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

// Slow: it walks all that the box wrote, and its open files. It changes this process's user namespace, so that no
// mode can hide a folder from it. Call it in a child.
StorageUse measure_storage(const Path& box, const Path& state);

}  // namespace berm::confine
