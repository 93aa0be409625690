#pragma once

// Counts and shows what a task's work changed, in submodules too.

#include "git/history.hpp"

namespace berm {

struct FileStat {
    Path path;
    std::optional<std::uint64_t> added;  // nothing for a binary file
    std::optional<std::uint64_t> removed;
};

// Both functions read raw blobs, so no git attribute can hide a change or name a program to show it.
Result<std::vector<FileStat>> stat_work(const Repository& repository, const Work& work, const Path& scratch);
Result<> write_patch(const Repository& repository, const Work& work, const Path& scratch,
                     const std::function<void(std::string_view line)>& on_line);

// "2 files changed, +10 -3".
std::string summarize(const std::vector<FileStat>& stats);

}  // namespace berm
