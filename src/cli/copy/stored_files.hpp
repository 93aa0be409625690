#pragma once

// The files of a task that is not running: its branch, and the ignored files and the home that it keeps. The caller
// holds the task. No link among them is followed.

#include "cli/copy/task_withheld.hpp"
#include "transfer/packer.hpp"

namespace berm::cli {

struct StoredPlace {
    bool is_in_home = false;
    Path path;  // from the home, or from the project's top

    // Both take the PATH of TASK:PATH.
    static Path absolute(const std::string& typed, const Path& project, const Host& host);
    // Nothing if that is neither in the project nor in the home.
    static std::optional<StoredPlace> of(const std::string& typed, const Path& project, const Host& host);
};

Result<> read_stored(const Project& project, Task& task, const StoredPlace& place, const transfer::Sink& sink);

Result<bool> is_stored_folder(const Project& project, const Task& task, const StoredPlace& place);
// What git ignores is kept for the task's next sandbox, and the rest becomes a commit on its branch.
Result<> write_stored(const Project& project, Task& task, const StoredPlace& place, const Withheld& withheld,
                      const std::function<Result<>(const transfer::Sink&)>& send);

}  // namespace berm::cli
