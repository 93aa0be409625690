#pragma once

// Writes a task's commits anew on the real start, each with the hidden paths as they were there.

#include <map>
#include <set>

#include "boundary/view/globs.hpp"
#include "layers/import/context.hpp"

namespace berm {

class Restorer {
public:
    // For the commits that submodules had in the sandbox, the real ones. A made-up start has none: its gitlink stays.
    using Gitlinks = std::map<std::string, std::optional<ObjectId>, std::less<>>;
    static Result<Restorer> open(const ImportContext& context, const ObjectId& real_start, const Globs& hidden,
                                 Gitlinks gitlinks);
    void add_own_to(Gitlinks& gitlinks) const { gitlinks.insert(restored_.begin(), restored_.end()); }

    // Takes a commit that the user's repository has.
    Result<ObjectId> restore(const ObjectId& tip);
    // The hidden paths that a commit has written.
    Result<Strings> written_by(const ObjectId& commit) const;

private:
    Restorer(const ImportContext& context, ObjectId real_start, const Globs& hidden)
        : context_(context), real_start_(std::move(real_start)), hidden_(hidden) {}

    [[nodiscard]] bool is_hidden(const Change& change) const;
    Result<ObjectId> tree_for(const ObjectId& commit) const;
    Result<ObjectId> rewrite(const ObjectId& commit) const;

    const ImportContext& context_;
    ObjectId real_start_;
    const Globs& hidden_;
    Gitlinks gitlinks_;
    std::set<Path> folders_of_hidden_;  // a file in the place of one would push the hidden ones out
    std::map<std::string, ObjectId, std::less<>> restored_;
};

}  // namespace berm
