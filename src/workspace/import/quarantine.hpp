#pragma once

#include "workspace/import/context.hpp"

namespace berm {

// Holds a task's objects apart from the user's. Here git sees only those and what the sandbox was given, so a commit
// cannot refer to an object that only the host has, such as a stash.
class Quarantine {
public:
    explicit Quarantine(const ImportContext& context);

    // Takes the loose objects and packs among the files of the task's object folder.
    Result<> receive(const std::vector<LayerFile>& files);
    // The commit that a tag names.
    [[nodiscard]] ObjectId peeled(const ObjectId& tag) const {
        return find_commit(suspect_, tag.str()).value_or(tag).value_or(tag);
    }
    // False for what was already in the sandbox's history.
    [[nodiscard]] bool has_new(const ObjectId& tip) const;
    // Checks a commit and all beneath it, strictly, then copies them to the user's repository.
    Result<> admit(const ObjectId& tip);

private:
    Result<> refuse_tree_bombs(const Git& checked, const std::string& range) const;
    Result<> refuse_unfiltered(const Git& checked, const std::string& range) const;

    const ImportContext& context_;
    Path received_;
    Git suspect_;
};

}  // namespace berm
