#pragma once

// The hop between berm and the collector: the offline sandbox in which git says what a task's work is. Every answer is
// a claim.

#include "protocol/link.hpp"

namespace berm::protocol {

// What the collector's sandbox shows. Only `scratch` can be written.
namespace in_collector {
constexpr const char* project = "/project";  // as the task last saw it
constexpr const char* state = "/.berm/state";
constexpr const char* scratch = "/.berm/scratch";
}  // namespace in_collector

// The reason in a Failed that is no fault of the task's data.
constexpr const char* disk_is_full = "the disk is full";
// The guest rebuilds a folder inside one whose name starts with this, before a rename.
constexpr const char* moving_folder_prefix = ".berm-move-";

struct WritablePlace {  // of a folder that the task could write
    std::string in_task;
    std::string in_collector;
};

struct OpenRepository {  // the project's or a submodule's; answered by RepositoryState
    std::string git;
    std::string prefix;
    std::string start;
    std::string branch_ref;
    std::string start_directory;  // the git directory as the task was given it
    Strings given_objects;
    std::string config;
    std::string ignore_rules;  // the user's own
    std::string attributes;
    Strings filters;                    // their files are only listed, since the filters run on the host
    Strings carried;                    // relative to the project
    bool is_whole = false;              // the layer is the whole project
    std::vector<WritablePlace> places;  // the project, then the home, then others
    // Where the task saw the start as uncommitted work: its first HEAD, and a commit of its first index. The collector
    // speaks of that HEAD as the start.
    std::string first_head;
    std::string first_index;
};
struct NamedCommit {
    std::string id;
    std::string name;
    bool is_superseded = false;
};
enum class Unfinished : std::uint8_t { nothing, rebase, patches, bisect };
struct RepositoryState {
    bool is_untouched = false;
    bool is_damaged = false;
    bool has_objects = false;
    std::string head;
    std::string branch_tip;  // of the task's own branch
    bool is_off_branch = false;
    bool is_midway = false;  // in a merge, a rebase or the like
    std::string merge_head;
    std::vector<NamedCommit> worktrees;  // with their heads
    bool has_more_worktrees = false;
    Unfinished unfinished{};
};

// How much of the task's git directory is used: with less, more kinds of damage are survived.
enum class Reliance : std::uint8_t { index, objects, nothing };

struct CommitFiles {       // answered by any PathNotes, then FilesCommitted
    std::string worktree;  // empty for the main one
    std::string parent;
    Reliance reliance{};
    bool without_gitmodules = false;
    std::uint64_t largest_file = 0;
    std::uint64_t all_files = 0;
};
// Why a path is not in the commit that CommitFiles makes.
enum class LeftOut : std::uint8_t {
    ignored,
    generated,
    filtered,
    repository,
    submodule,
    refused,
    too_large,
    unread,
    half_moved
};
struct PathNote {
    LeftOut why{};
    std::string path;  // within the repository
    std::string filter;
    std::uint64_t size = 0;
    bool is_executable = false;
};
struct PathNotes {
    std::vector<PathNote> notes;
};
struct FilesCommitted {
    std::string commit;  // empty where the files are the parent's
    std::string staged;  // a commit of the index, where that holds content which no file has any more
};

struct ListHeld {  // the commits that a ref, a reflog or a half-done operation holds, and `known` do not reach
    Strings known;
};
struct HeldCommits {
    std::vector<NamedCommit> commits;
    bool is_complete = false;
    std::vector<NamedCommit> tags;  // the annotated ones that the task made, by their own ids
};

struct PackCommits {  // answered by Content, then Done
    Strings tips;
    Strings known;
    Reliance reliance{};
};

// Reading a kept layer. Each path asked for is answered in order, and closed by Done.
constexpr const char* exported_layer = "/layer";
constexpr const char* live_layer = "/.berm/layer";
struct ListFolders {
    Strings paths;
};
struct ReadFiles {
    Strings paths;
};
enum class EntryKind : std::uint8_t { deleted, file, executable, link, folder, replaced_folder };
struct Entry {
    std::string name;
    EntryKind kind{};
    std::uint64_t size = 0;
    std::int64_t modified = 0;  // nanoseconds since 1970
    std::uint16_t mode = 0;
};
struct Entries {
    std::vector<Entry> entries;
};

using ToCollector = std::variant<ListFolders, ReadFiles, OpenRepository, CommitFiles, ListHeld, PackCommits>;
// A Notice says that git is still at work.
using FromCollector = std::variant<Hello, Failed, Ready, Notice, Entries, Content, Done, RepositoryState, PathNotes,
                                   FilesCommitted, HeldCommits>;
using ExportLink = Link<ToCollector, FromCollector>;

}  // namespace berm::protocol
