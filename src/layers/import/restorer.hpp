#pragma once

// Writes a task's commits anew on another commit, which has what the task's own start lacked: the hidden paths, or the
// user's uncommitted work. No commit can conflict, since a path that a commit has changed is taken whole.

#include <map>
#include <set>

#include "boundary/view/globs.hpp"
#include "layers/import/context.hpp"

namespace berm {

class Restorer {
public:
    // For the commits that submodules had in the sandbox, the real ones. A made-up start has none: its gitlink stays.
    using Gitlinks = std::map<std::string, std::optional<ObjectId>, std::less<>>;
    // `move` goes from the commit that the task built on to the one that takes its place.
    static Result<Restorer> for_hidden(const ImportContext& context, const Work& move, const Globs& hidden,
                                       Gitlinks gitlinks);
    Restorer(const ImportContext& context, const Work& move)
        : context_(context), move_(move), restored_{{move.base.str(), move.tip}} {}
    // The commits that another has restored are not written again.
    void follow(const Restorer& earlier) { restored_.insert(earlier.restored_.begin(), earlier.restored_.end()); }
    void add_own_to(Gitlinks& gitlinks) const { gitlinks.insert(restored_.begin(), restored_.end()); }

    // Takes a commit that the user's repository has.
    Result<ObjectId> restore(const ObjectId& tip);
    // The hidden paths that a commit has written.
    Result<Strings> written_by(const ObjectId& commit) const;

private:
    [[nodiscard]] bool is_hidden(const Change& change) const;
    Result<ObjectId> tree_for(const ObjectId& commit) const;
    Result<ObjectId> rewrite(const ObjectId& commit) const;

    const ImportContext& context_;
    Work move_;
    Globs hidden_;
    Gitlinks gitlinks_;
    std::set<Path> folders_of_hidden_;  // a file in the place of one would push the hidden ones out
    std::map<std::string, ObjectId, std::less<>> restored_;
};

}  // namespace berm
