#pragma once

// Keeps hidden files off the rig. A commit whose history has one goes as a made-up commit without it, and the work
// that is built on that is written anew on the real commit when it returns.

#include "boundary/view/globs.hpp"
#include "git/history.hpp"
#include "laptop/git/note.hpp"

namespace berm::laptop {

// Refs keep each pair of commits:
//   PREFIX/real/RULES/ID   the laptop's commit for the rig's ID, under the rules with that digest
//   PREFIX/made-up/ID      the rig's, which git must not collect
class Redactor {
public:
    // `prefix` is the repository's path within the project. `hidden` has the project's lists.
    Redactor(Repository repository, const Note& note, Path prefix, const std::vector<Strings>& hidden, Path scratch);
    // `is_redacted` says that the submodule's HEAD goes as a made-up commit.
    void add_submodule(const Path& path, Redactor& inner, bool is_redacted);

    // The path is relative to this repository.
    [[nodiscard]] bool hides(const Path& path, bool is_folder = false) const;
    // Those of the commits that cannot go as they are, and perhaps more.
    [[nodiscard]] Result<std::set<std::string>> tainted(const Strings& commits) const;
    // Nothing unless a made-up commit has stood for this one before.
    Result<std::optional<ObjectId>> earlier_for_rig(const ObjectId& real);
    Result<ObjectId> for_rig(const ObjectId& real);
    // Makes up a commit for each of the user's own on a task's branch, since the rig may rebase them.
    Result<> keep_messages_of(const Work& edit);
    // For a commit of uncommitted work, whose parent is `head`.
    Result<ObjectId> files_for_rig(const ObjectId& real, const std::optional<ObjectId>& head);
    Result<ObjectId> for_laptop(const ObjectId& rigs);

private:
    struct Pair {
        std::string rules;
        ObjectId rigs;
        ObjectId real;
    };
    [[nodiscard]] std::string rules() const;
    // `like` has the message and the author.
    Result<ObjectId> make_up(const ObjectId& real, NewCommit like);
    Result<> load_pairs();
    Result<> add_pairs(const std::vector<Pair>& pairs);
    // Of the commits that refs beneath `refs` name, the latest ancestors of `commit`.
    [[nodiscard]] Result<std::vector<ObjectId>> latest_beneath(const std::string& refs, const ObjectId& commit) const;
    // `parent` goes from a real commit to the rig's.
    Result<ObjectId> tree_for_rig(const ObjectId& real, const std::optional<Work>& parent);

    Repository repository_;
    std::string refs_;
    std::string salt_;
    Path memos_;
    Path prefix_;
    std::vector<Globs> hidden_;
    Path scratch_;
    std::vector<Redactor*> submodules_;
    std::map<Path, Redactor*> redacted_submodules_;
    std::vector<Pair> pairs_;
    bool has_pairs_loaded_ = false;
};

}  // namespace berm::laptop
