#pragma once

// What the laptop remembers of one repository on one rig. It is kept in berm's data and not in the git directory, since
// that may have come from a stranger, and a project must never name a host.

#include "base/host.hpp"
#include "git/repository.hpp"
#include "remote/manifest.hpp"

namespace berm::laptop {

struct Note {
    // Among the tasks, this stands for one whose name the laptop has not heard yet.
    static constexpr const char* new_task = "*";

    std::string rig;
    Path folder;
    Path common_directory;
    std::string inode;  // of that directory, by which it is known after a move
    std::string salt;   // the rig never sees it
    // Each list of `hide` that has held since the latest start. A later command, which names none, keeps to them all.
    std::vector<Strings> hidden;
    Strings with;
    Strings tasks;
    std::string series;  // as in ReturnedWork
    std::uint64_t listing = 0;

    static Result<Note> open(const Host& host, const std::string& rig, const Repository& repository);
    // One for each rig that the repository has been on.
    static std::vector<Note> all_on(const Host& host, const Repository& repository);

    // Reads the note again, lets `edit` change it, and stores it, all under a lock.
    Result<> change(const std::function<Result<>(Note&)>& edit);
    // What the rig's mirror had after the latest call.
    [[nodiscard]] Path manifest_file() const { return folder / "sent"; }
    // The refs that berm keeps in the repository for this rig.
    [[nodiscard]] std::string ref_prefix() const;
};

}  // namespace berm::laptop
