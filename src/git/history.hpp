#pragma once

// Reads and makes commits and refs, without a work tree.

#include <map>
#include <set>

#include "git/repository.hpp"

namespace berm {

// Nothing means that git found none. A git that failed is an error.
Result<std::optional<ObjectId>> find_commit(const Git& git, const std::string& revision);
// Like find_commit, for the full name of a ref. A damaged ref is an error too.
Result<std::optional<ObjectId>> find_ref(const Git& git, const std::string& ref);
struct BranchTip {
    ObjectId id;
    std::vector<ObjectId> parents;
};
Result<std::optional<BranchTip>> find_branch(const Git& git, const std::string& ref);
Result<ObjectId> tree_of(const Git& git, const ObjectId& commit);
Result<bool> is_ancestor(const Git& git, const ObjectId& older, const ObjectId& newer);
// Nothing for two histories that share no commit.
Result<std::optional<ObjectId>> merge_base(const Git& git, const ObjectId& one, const ObjectId& other);

// The refs at or beneath any of `prefixes`.
Result<std::map<std::string, ObjectId>> list_refs(const Git& git, const Strings& prefixes);
// Fails unless the objects exist: git reports success even when it had no room to move a batch of them into place.
Result<> check_stored(const Git& git, const std::string& range);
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
// Reads the raw output of a git diff with -z and --no-renames.
std::vector<Change> parse_changes(std::string_view raw);
enum class Listing : std::uint8_t { files, files_and_folders };
Result<std::vector<Change>> changes_between(const Git& git, const ObjectId& from, const ObjectId& to,
                                            Listing listing = Listing::files);
Result<std::set<Path>> paths_between(const Git& git, const ObjectId& from, const ObjectId& to);
// The changes as `git update-index -z --index-info` reads them.
std::string as_index_entries(const std::vector<Change>& changes);
// The tree of `base`, or an empty one, with those changes. It is built in the index that `git` uses.
Result<ObjectId> tree_with(const Git& git, const std::optional<ObjectId>& base, const std::vector<Change>& changes);
// Of `commits`, one a line, those that bring a version of a path which `is_meant`. Each version of a file first appears
// in a commit where it differs from every parent.
Result<std::set<std::string>> commits_touching(const Git& git, std::string_view commits,
                                               const std::function<bool(const Path&)>& is_meant);

// A prompt's first line, cut to the length of a commit's subject.
std::string subject_line_of(std::string_view prompt);

struct NewCommit {
    ObjectId tree;
    std::optional<ObjectId> parent;
    std::string message;
    Strings authorship;  // GIT_AUTHOR_ and GIT_COMMITTER_ variables; the user and the present by default
    bool sign = false;
    std::vector<ObjectId> merged;  // further parents
};
// The user's identity and the present time, as a commit's header has them.
Result<std::string> committer_of(const Repository& repository);
// Names berm as author and committer, at the time of `head`, so that the same content gives the same commit.
Result<Strings> fixed_authorship(const Git& git, const std::optional<ObjectId>& head);
Result<ObjectId> make_commit(const Repository& repository, const NewCommit& commit);
// A commit with fixed_authorship, of changes to `parent` as `git diff-index -z` lists them. With none, it is `parent`.
// git starts up while the changes are being found.
Result<ObjectId> commit_changes(const Git& git, const ObjectId& parent, const std::string& message,
                                const std::function<Result<std::string>()>& find_changes);
// A commit of the files of `commit` on another parent. The same arguments give the same commit.
Result<ObjectId> with_parent(const Repository& repository, const ObjectId& commit, const ObjectId& parent,
                             const std::string& message);

// A stretch of history: what `tip` has beyond `base`.
struct Work {
    ObjectId base;
    ObjectId tip;
};

}  // namespace berm
