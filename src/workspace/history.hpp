#pragma once

#include <map>

#include "workspace/repository.hpp"

// Reading and making commits and refs, without a work tree.
namespace berm {

std::optional<ObjectId> find_commit(const Git& git, const std::string& revision);
Result<ObjectId> tree_of(const Git& git, const ObjectId& commit);
Result<ObjectId> empty_tree(const Git& git);
bool is_ancestor(const Git& git, const ObjectId& older, const ObjectId& newer);

// The refs at or beneath any of `prefixes`.
Result<std::map<std::string, ObjectId>> list_refs(const Git& git, const Strings& prefixes);
// git syncs new objects in batches, and reports success even when it then has no room to move them into place.
Result<> check_stored(const Git& git, const ObjectId& base, const ObjectId& tip);
Result<> check_stored(const Repository& repository, const Strings& objects);

Result<> set_ref(const Git& git, const std::string& ref, const ObjectId& commit);
Result<> delete_refs(const Git& git, const Strings& prefixes);

constexpr std::string_view gitlink_mode = "160000";
constexpr std::string_view link_mode = "120000";
constexpr std::string_view folder_mode = "040000";

struct Change {
    char kind = 0;  // A, D, M or T
    Path path;
    std::string mode;  // what it is now
    std::string object;
    std::string old_mode;
};
// The files, links and submodules of a commit, as if it added them all.
Result<std::vector<Change>> files_of(const Git& git, const ObjectId& commit);
enum class Listing : std::uint8_t { files, files_and_folders };
Result<std::vector<Change>> changes_between(const Git& git, const ObjectId& from, const ObjectId& to,
                                            Listing listing = Listing::files);

struct NewCommit {
    ObjectId tree;
    std::optional<ObjectId> parent;
    std::string message;
    Strings authorship;  // GIT_AUTHOR_ and GIT_COMMITTER_ variables; the user and the present by default
    bool sign = false;
};
// berm's own, at the time of `head`, so that the same content gives the same commit.
Result<Strings> fixed_authorship(const Git& git, const std::optional<ObjectId>& head);
Result<ObjectId> make_commit(const Repository& repository, const NewCommit& commit);

struct MergedTree {
    ObjectId tree;  // with markers where it conflicts
    Strings conflicts;
};
// Applies the difference from `base` to `theirs` to `ours`. All three are commits.
Result<MergedTree> merge_trees(const Repository& repository, const ObjectId& base, const ObjectId& ours,
                               const ObjectId& theirs);

// Those of `paths` that hold conflict markers in a commit.
Strings with_conflict_markers(const Repository& repository, const Strings& paths, const ObjectId& commit);

// A stretch of history: what `tip` has beyond `base`.
struct Work {
    ObjectId base;
    ObjectId tip;
};

struct Replay {
    bool squash = false;
    bool sign = false;
    std::string squashed_message;
};
struct Replayed {
    ObjectId tip;
    Strings conflicts;  // if any, `tip` is one commit that holds the markers
};
// Makes the same commits on top of `onto`. Where only a step on the way conflicts, they become one commit.
Result<Replayed> replay(const Repository& repository, const Work& work, const ObjectId& onto, const Replay& how);

}  // namespace berm
