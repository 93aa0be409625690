#include "helpers/guest/collect/collector.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <span>
#include "base/git_text.hpp"
#include "base/tree.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

constexpr std::size_t notes_per_message = 500;
constexpr std::size_t most_worktrees = 1000;
constexpr std::size_t longest_path_named = 1000;

// The layer shows where a task wrote, so git need not look at every file of a large project.
// Returns a few paths, relative to the repository at `prefix`, that cover all changes outside `.git`.
// No value stands for the whole repository.
std::optional<Strings> changed_paths(const Path& layer, const Path& prefix) {
    auto top = layer;
    bool is_replaced = false;
    for (const auto name : split(prefix.str(), '/')) {
        top = top / name;
        if (!is_real_folder(top)) return Strings{};
        is_replaced = is_replaced || is_opaque(top);
    }
    auto names = names_in(top);
    std::erase(names, ".git");
    if (is_replaced || names.size() > most_paths_named) return std::nullopt;

    // A folder stands for all that is in it, so the search can stop anywhere.
    Strings paths;
    for (std::deque<Path> open(names.begin(), names.end()); !open.empty(); open.pop_front()) {
        const auto path = open.front();
        const bool may_enter =
            is_real_folder(top / path) && !is_opaque(top / path) && path.str().size() < longest_path_named;
        const auto inner = may_enter ? names_in(top / path) : Strings{};
        if (!may_enter || contains(inner, ".git") || paths.size() + open.size() + inner.size() > most_paths_named) {
            paths.push_back(path.str());
        } else {
            for (const auto& name : inner) open.push_back(path / name);
        }
    }
    return paths;
}

void find_pipes(const Path& layer, const Path& folder, std::vector<Path>& found) {
    const auto opened = open_file(layer / folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    for (const auto& [name, type] :
         opened ? list_with_types(*opened).value_or(std::vector<FolderEntry>{}) : std::vector<FolderEntry>{}) {
        if (type == DT_FIFO) found.push_back(folder / name);
        if (type == DT_DIR) find_pipes(layer, folder / name, found);
    }
}

// git would wait for ever on a named pipe that is called .gitignore or HEAD. Opening its other end gives git an empty
// file.
int keep_opening_pipes(const Path& layer) {
    close_everything();
    sleep(1);
    std::vector<Path> pipes;
    find_pipes(layer, {}, pipes);
    while (!pipes.empty()) {
        for (const auto& pipe : pipes)
            best_effort(open_file(Path(in_collector::project) / pipe, O_WRONLY | O_NONBLOCK));
        usleep(5000);
    }
    return 0;
}

bool holds_objects(const Path& objects) {
    return std::ranges::any_of(names_in(objects), [&](const std::string& name) {
        return name != "info" && !names_in(objects / name).empty();
    });
}

bool is_valid_head(std::string_view text) {
    return text.starts_with("ref: refs/") || is_object_id(text);
}

Unfinished unfinished_in(const Path& directory) {
    if (exists(directory / "rebase-apply/applying")) return Unfinished::patches;
    if (exists(directory / "rebase-merge") || exists(directory / "rebase-apply")) return Unfinished::rebase;
    return exists(directory / "BISECT_START") ? Unfinished::bisect : Unfinished::nothing;
}

// Whether a layer has no more of a git directory than the task was given, apart from an index.
bool has_given_refs(const Path& written, const OpenRepository& given) {
    const auto& head = given.first_head.empty() ? given.start : given.first_head;
    const auto is_plain = [](const std::string& name) {
        return contains(split("HEAD config index info lfs objects packed-refs refs", ' '), name);
    };
    return is_real_folder(written) && !is_opaque(written) && std::ranges::all_of(names_in(written), is_plain) &&
           !exists(written / "refs/heads") &&
           small_file(written / "HEAD") == fmt::format("ref: {}\n", given.branch_ref) &&
           small_file(written / "packed-refs").starts_with(fmt::format("{} {}\n", head, given.branch_ref));
}

}  // namespace

bool Collector::answer(const ToCollector& message) {
    Result<> answered;
    if (const auto* given = std::get_if<OpenRepository>(&message)) {
        answered = open(*given);
    } else if (const auto* files = std::get_if<CommitFiles>(&message); files != nullptr && opened_ != 0) {
        answered = commit(*files);
    } else if (const auto* commits = std::get_if<PackCommits>(&message); commits != nullptr && opened_ != 0) {
        answered = pack(*commits);
    } else if (const auto* list = std::get_if<ListHeld>(&message); list != nullptr && history_) {
        host_.send(list_held(*history_, list->known).value_or(HeldCommits{}));
    } else {
        return false;
    }
    if (!answered) host_.send(Failed{answered.error().code == ENOSPC ? disk_is_full : answered.error().message});
    return true;
}

Result<> Collector::open(const OpenRepository& given) {
    given_ = given;
    scratch_ = Path(in_collector::scratch) / std::to_string(++opened_);
    history_.reset();
    packer_.reset();
    from_start_.reset();
    const auto written = layer_ / given.prefix / ".git";
    main_ = {.top = top_of(given),
             .git_directory = top_of(given) / ".git",
             .layer = layer_ / given.prefix,
             .changed = given.is_whole ? std::nullopt : changed_paths(layer_, given.prefix),
             .has_own_index = exists(written / "index")};
    RepositoryState state{.has_objects = holds_objects(written / "objects")};
    const bool is_gone = real_path(main_.top).value_or("") != main_.top || !is_folder(main_.top) ||
                         (!given.prefix.empty() && names_in(main_.top).empty());  // as after `git submodule deinit`
    state.is_untouched = is_gone || (main_.changed && main_.changed->empty() && !main_.has_own_index &&
                                     !state.has_objects && !exists(written / "logs"));
    if (!state.is_untouched) TRY(inspect(state));
    host_.send(state);
    return {};
}

Result<> Collector::inspect(RepositoryState& state) {
    if (!pipe_opener_) pipe_opener_.emplace(TRY(Child::fork([&] { return keep_opening_pipes(layer_); })));
    if (!given_.is_whole && !state.has_objects && has_given_refs(main_.layer / ".git", given_)) {
        state.head = state.branch_tip = given_.start;
        return {};
    }
    const auto& git = history_.emplace(
        TRY(CleanGit::make(host_, given_, scratch_ / "history", main_.git_directory, Reliance::objects)));
    const auto& directory = git.directory();
    const auto own_head = "ref: " + given_.branch_ref;
    const std::string head(trim(small_file(directory / "HEAD")));
    // With no sound HEAD, git does not take the folder for a repository.
    if (!is_valid_head(head)) TRY(git.set_head(own_head));
    state.head = git.commit_named("HEAD");
    state.is_damaged = state.head.empty() || !is_valid_head(head);
    state.is_off_branch = !state.is_damaged && head != own_head;
    state.branch_tip = head == own_head ? state.head : git.commit_named(given_.branch_ref);
    for (auto* commit : {&state.head, &state.branch_tip}) {
        if (!commit->empty() && *commit == given_.first_head) *commit = given_.start;
    }
    state.is_midway = std::ranges::any_of(split("MERGE_HEAD REBASE_HEAD CHERRY_PICK_HEAD REVERT_HEAD", ' '),
                                          [&](const Path& name) { return exists(directory / name); });
    state.unfinished = unfinished_in(directory);
    if (exists(directory / "MERGE_HEAD")) state.merge_head = git.commit_named("MERGE_HEAD");
    for (const auto& name : names_in(directory / "worktrees")) {
        const auto place = place_of_worktree(name);
        if (place && main_.top.contains(*place) && *place != main_.top)
            main_.others.push_back(place->relative_to(main_.top));
        if (state.worktrees.size() == most_worktrees) {
            state.has_more_worktrees = true;
            continue;
        }
        // A worktree on a branch with no commit yet has files all the same.
        const auto commit = git.commit_named(fmt::format("worktrees/{}/HEAD", name));
        state.worktrees.push_back({commit.empty() ? given_.start : commit, name});
    }
    return {};
}

// Nothing if the worktree's folder is gone.
std::optional<Path> Collector::place_of_worktree(const std::string& name) const {
    const auto record = Path(given_.places.front().in_task) / given_.prefix / ".git/worktrees" / name;
    const Path named = trim(small_file(main_.git_directory / "worktrees" / name / "gitdir"));
    const auto in_task = (named.is_absolute() ? named : record / named).normal().parent();
    auto found = place_in_collector(given_, in_task);
    return found && exists(*found / ".git") && real_path(*found).value_or("") == *found ? found : std::nullopt;
}

Result<CleanGit> Collector::fresh_git(Reliance reliance) {
    packer_.reset();
    from_start_.reset();
    auto git = TRY(CleanGit::make(host_, given_, scratch_ / "files", given_.start_directory, reliance));
    TRY(git.set_head(given_.start));
    return from_start_.emplace(std::move(git));
}

Result<> Collector::commit(const CommitFiles& request) {
    auto tree = main_;
    if (!request.worktree.empty()) {
        const auto place = place_of_worktree(request.worktree);
        if (!place) {
            host_.send(FilesCommitted{});
            return {};
        }
        tree = {.top = *place,
                .git_directory = main_.git_directory / "worktrees" / request.worktree,
                .layer = *place,
                .has_own_index = true};
    }
    const auto [committed, notes] = TRY(commit_leftovers(given_, TRY(fresh_git(request.reliance)), tree, request,
                                                         [&] { return start_packer(request.reliance); }));
    for (std::span rest(notes); !rest.empty();) {
        const auto batch = rest.first(std::min(rest.size(), notes_per_message));
        host_.send(PathNotes{{batch.begin(), batch.end()}});
        TRY(host_.flush(for_ever));
        rest = rest.subspan(batch.size());
    }
    host_.send(committed);
    return {};
}

Result<> Collector::start_packer(Reliance reliance) {
    if (packer_ && (packer_relies_on_ == Reliance::nothing) == (reliance == Reliance::nothing)) return {};
    packer_.reset();
    // The task's refs may be damaged, and are not needed.
    const auto git = from_start_ ? from_start_->relying_on(reliance) : TRY(fresh_git(reliance));
    packer_.emplace(
        TRY(git.start_ahead({"pack-objects", "--revs", "--stdout", "--window=0", "--quiet", "--delta-base-offset"})));
    packer_relies_on_ = reliance;
    return {};
}

Result<> Collector::pack(const PackCommits& request) {
    auto range = join(request.tips, "\n") + "\n";
    for (const auto& id : request.known) range += "^" + id + "\n";
    TRY(start_packer(request.reliance));
    auto packing = packer_->give(range);
    packer_.reset();
    Result<> sent;
    const auto outcome = TRY(from_start_->finish(packing, [&](std::string_view bytes) {
        if (bytes.empty() || !sent) return;
        host_.send(Content{std::string(bytes)});
        sent = host_.flush(for_ever);
    }));
    if (outcome.status != 0) return failure_of(outcome, "pack-objects");
    host_.send(Done{});
    return sent;
}

}  // namespace berm::guest
