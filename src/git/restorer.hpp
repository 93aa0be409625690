#pragma once

// Writes a task's commits anew on another commit, which has what the task's own start lacked: the hidden paths, or the
// user's uncommitted work. No commit can conflict, since a path that a commit has changed is taken whole.

#include <map>
#include <set>

#include "boundary/view/globs.hpp"
#include "git/history.hpp"

namespace berm {

class Restorer {
public:
    struct Place {
        const Repository& repository;
        Path prefix;                  // within the project
        Git git;                      // with an index of its own
        std::vector<ObjectId> bases;  // the tips of other branches that the task was given
    };
    // For the commits that submodules had in the sandbox, the real ones. A made-up start has none: its gitlink stays.
    using Gitlinks = std::map<std::string, std::optional<ObjectId>, std::less<>>;
    // `move` goes from the commit that the task built on to the one that takes its place.
    static Result<Restorer> for_hidden(Place place, const Work& move, const Globs& hidden, Gitlinks gitlinks);
    Restorer(Place place, const Work& move)
        : place_(std::move(place)), move_(move), restored_{{move.base.str(), move.tip}} {}
    // The commits that another has restored are not written again.
    void follow(const Restorer& earlier) { restored_.insert(earlier.restored_.begin(), earlier.restored_.end()); }
    void note_restored(const ObjectId& commit, const ObjectId& as) { restored_.emplace(commit.str(), as); }
    // A commit that has one of these changes only swept it up from the user's index, so the change is left out.
    void leave_out(std::vector<Change> staged) { staged_ = std::move(staged); }
    void add_own_to(Gitlinks& gitlinks) const { gitlinks.insert(restored_.begin(), restored_.end()); }

    // Takes a commit that the user's repository has.
    Result<ObjectId> restore(const ObjectId& tip);
    // The hidden paths that a commit has written.
    Result<Strings> written_by(const ObjectId& commit) const;

private:
    [[nodiscard]] bool is_hidden(const Change& change) const;
    Result<ObjectId> tree_for(const ObjectId& commit) const;
    Result<ObjectId> rewrite(const ObjectId& commit) const;

    Place place_;
    Work move_;
    Globs hidden_;
    Gitlinks gitlinks_;
    std::vector<Change> staged_;
    std::set<Path> folders_of_hidden_;  // a file in the place of one would push the hidden ones out
    std::map<std::string, ObjectId, std::less<>> restored_;
};

}  // namespace berm
