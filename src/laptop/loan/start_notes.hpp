#pragma once

// What the user typed at the start of a task on a rig. A later command on the task lends by this, and never by what
// the rig says that the task needs.

#include "laptop/call.hpp"
#include "protocol/loan_messages.hpp"

namespace berm::laptop {

struct StartNote {
    std::string loan;  // its name, which starts with the time
    Options typed;
    Strings agents;
    Path directory;
    Strings tasks;  // as the rig has named them; none until it has
};

// Those of one project on one rig.
class StartNotes {
public:
    static Result<StartNotes> of(const Call& call);
    static std::string new_name();

    [[nodiscard]] Result<> save(const StartNote& one) const;
    // Without a name, the latest start's. If no start is known to have made the task, those whose call was cut off.
    [[nodiscard]] std::vector<StartNote> for_task(const std::optional<std::string>& task) const;
    // Learns the tasks' names, and forgets the loans that have ended. `own` is this call's.
    [[nodiscard]] Result<> follow(const protocol::StillLent& kept, const std::string& own) const;

    // The folders of an agent's memory that a task was lent. `merge` writes to no other.
    [[nodiscard]] Result<> note_memory(const Path& folder) const;
    [[nodiscard]] bool has_lent_memory(const Path& folder) const;

private:
    explicit StartNotes(Path folder) : folder_(std::move(folder)) {}
    [[nodiscard]] std::vector<StartNote> all() const;

    Path folder_;
};

// The laptop's folder for what it has lent to the call's rig.
Path lent_folder(const Call& call);

}  // namespace berm::laptop
