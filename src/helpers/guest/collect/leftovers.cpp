#include "helpers/guest/collect/leftovers.hpp"

#include <cerrno>
#include <map>
#include <set>

#include "base/git_text.hpp"
#include "base/task_tree.hpp"
#include "base/tree.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

constexpr std::size_t longest_path = 3000;
constexpr std::ptrdiff_t deepest_folder = 128;
constexpr off_t smallest_index_to_spare = 200'000;
// A partial index has no times, so git reads each of its files.
constexpr std::ptrdiff_t most_entries_read_again = 1000;
constexpr std::string_view submodule_mode = "160000";

Strings limited_to(Strings arguments, const std::optional<Strings>& paths) {
    arguments.emplace_back("--");
    if (paths) append(arguments, *paths);
    return arguments;
}

// --remove is for a file that a running task deletes meanwhile.
Strings adding_arguments() {
    return {"update-index", "--add", "--remove", "--replace", "-z", "--stdin"};
}

class Committer {
public:
    Committer(const OpenRepository& given, const CleanGit& git, const WorkTree& tree, const CommitFiles& request,
              const Meanwhile& meanwhile)
        : given_(given),
          git_(git.with_work_tree(tree.top)),
          tree_(tree),
          request_(request),
          meanwhile_(meanwhile),
          changed_(tree.changed) {}

    Result<Leftovers> run() {
        TRY(prepare_index());
        if (!changed_ || !changed_->empty()) TRY(read_status());
        TRY(leave_out_filtered());
        if (has_overwritten_staged_ && !has_conflicts_) result_.committed.staged = TRY(commit_index());
        if (!removed_.empty()) TRY(change_index({"update-index", "--force-remove", "-z", "--stdin"}, removed_));
        TRY(pack_small_files(git_, tree_.top, written_));
        TRY(add(written_));
        if (has_staged_ || !removed_.empty() || !written_.empty()) result_.committed.commit = TRY(commit_index());
        return std::move(result_);
    }

private:
    Result<> change_index(const Strings& arguments, const std::vector<Path>& paths) {
        adder_.reset();
        TRY(git_.run(arguments, nul_terminated(paths)));
        return {};
    }

    Result<> prepare_index() {
        const auto index = git_.directory() / "index";
        const bool is_tasks = request_.reliance == Reliance::index;
        const auto source = (is_tasks ? tree_.git_directory : Path(given_.start_directory)) / "index";
        if (!S_ISREG(status_of(source).value_or(FileStatus{}).st_mode)) return fail("the task's index is gone");
        const bool has_moved = request_.parent != given_.start;
        if (has_moved) TRY(git_.set_head(request_.parent));
        // `git status` shows no staged change outside the changed paths.
        has_staged_ = has_moved;
        has_attributes_of_start_ = !has_moved && !tree_.has_own_index;
        if (!has_moved && !tree_.has_own_index && changed_ && TRY(make_partial_index(source))) return {};
        // The copy keeps its time, by which git knows which entries to doubt.
        TRY(copy_tree(source, index));
        if (!is_tasks && has_moved) TRY(git_.run({"read-tree", "-i", "--reset", request_.parent}));
        if (!has_moved && !(is_tasks && tree_.has_own_index)) return {};
        if (is_tasks && tree_.has_own_index && request_.worktree.empty() && !given_.first_index.empty())
            TRY(stage_users_work());

        const auto listing = TRY(git_.run({"diff-index", "--cached", "-z", "--ignore-submodules=none", given_.start}));
        const auto pieces = split(listing, '\0');
        for (std::size_t at = 0; at + 1 < pieces.size(); at += 2) {
            // Where the index has moved and the files have not, the layer shows nothing.
            if (changed_) changed_->emplace_back(pieces[at + 1]);
            const auto modes = split(pieces[at].substr(1), ' ');
            if (modes.at(1) == submodule_mode && modes.at(0) != submodule_mode) TRY(take_new_gitlink(pieces[at + 1]));
        }
        if (changed_ && changed_->size() > 2 * most_paths_named) changed_.reset();
        return is_tasks && tree_.has_own_index && (!changed_ || !changed_->empty()) ? notice_overlooked() : Result<>{};
    }

    // Where the task has left the user's uncommitted work as it was in the index, that work is staged now. Otherwise a
    // new ignore rule, a filter or a limit could keep a file of the user's out of the result, which would delete it.
    Result<> stage_users_work() {
        const auto by_task = TRY(git_.run({"diff-index", "--cached", "-z", "--name-only", given_.first_index}));
        const auto listed = split(by_task, '\0');
        const std::set<std::string_view> restaged(listed.begin(), listed.end());
        std::string entries;
        for (const auto* other : {&given_.start, &given_.first_head}) {
            const auto listing =
                TRY(git_.run({"diff-tree", "-r", "-z", "--ignore-submodules=none", given_.first_index, *other}));
            const auto pieces = split(listing, '\0');
            for (std::size_t at = 0; at + 1 < pieces.size(); at += 2) {
                if (restaged.contains(pieces[at + 1])) continue;
                staged_for_user_.emplace(pieces[at + 1]);
                const auto fields = split(pieces[at], ' ');
                if (other == &given_.start)
                    entries += fmt::format("{} {}\t{}", fields.at(1), fields.at(3), pieces[at + 1]) + '\0';
            }
        }
        if (!entries.empty()) TRY(git_.run({"update-index", "-z", "--index-info"}, entries));
        return {};
    }

    // A new gitlink names a commit that the host may never get. Unless it is a submodule, its files take its place.
    Result<> take_new_gitlink(const Path& path) {
        if (!exists(tree_.top / path / ".git") || contains(tree_.others, path)) return {};
        if (!TRY(git_.search_config(".gitmodules", {"--fixed-value", "--get-regexp", "[.]path$", path.str()}))
                 .empty()) {
            note(LeftOut::submodule, path);
            return {};
        }
        TRY(git_.run({"update-index", "--force-remove", "--", path.str()}));
        return {};
    }

    // git reads and writes a whole index to change one entry. While a large one is still the start's, an index of just
    // the changed paths does as well.
    Result<bool> make_partial_index(const Path& whole) {
        const bool is_sparse = exists(Path(given_.start_directory) / "info/sparse-checkout");
        if (is_sparse || changed_->empty() || status_of(whole).value_or(FileStatus{}).st_size < smallest_index_to_spare)
            return false;
        auto listing = TRY(git_.start(limited_to({"ls-tree", "-r", "-z", given_.start}, changed_), {}));
        auto writer = TRY(git_.start_ahead({"update-index", "-z", "--index-info"}));
        const auto entries = TRY(git_.await_output(listing, "ls-tree"));
        if (std::ranges::count(entries, '\0') > most_entries_read_again) return false;
        auto writing = writer.give(entries);
        TRY(git_.await_output(writing, "update-index"));
        // `git status` would read every tree of a HEAD, to compare it with the index.
        TRY(git_.set_head("ref: refs/heads/unborn"));
        return is_partial_ = true;
    }

    Result<std::string> commit_partial_index() const {
        auto comparing = TRY(git_.start(
            limited_to({"diff-index", "--cached", "-z", "--ignore-submodules=none", given_.start}, changed_), {}));
        auto importer = TRY(git_.start_ahead({"fast-import", "--quiet", "--force"}));
        const auto listing = TRY(git_.await_output(comparing, "diff-index"));
        if (listing.empty()) return "";
        auto importing =
            importer.give(fmt::format("commit refs/files\nmark :1\ncommitter berm <berm@localhost> 0 "
                                      "+0000\ndata 0\nfrom {}\n{}\nget-mark :1\n",
                                      given_.start, as_import_lines(listing)));
        TRY(meanwhile_());
        return std::string(trim(TRY(git_.await_output(importing, "fast-import"))));
    }

    Result<bool> tracks_any_of(const Path& path) const {
        const auto arguments = is_partial_ ? Strings{"ls-tree", given_.start} : Strings{"ls-files"};
        return !TRY(git_.run(limited_to(arguments, Strings{path.str()}))).empty();
    }

    // git can be told to overlook edits to a file, and then they would be lost with the sandbox.
    Result<> notice_overlooked() const {
        const auto listing = TRY(git_.run(limited_to({"ls-files", "-v", "-z"}, changed_)));
        std::vector<Path> overlooked;
        for (const auto line : split(listing, '\0')) {
            const bool is_flagged = line.front() == 'h' || line.front() == 's' || line.front() == 'S';
            if (is_flagged && exists(tree_.top / line.substr(2))) overlooked.emplace_back(line.substr(2));
        }
        for (const char* flag : {"--no-assume-unchanged", "--no-skip-worktree"}) {
            if (!overlooked.empty()) TRY(git_.run({"update-index", flag, "-z", "--stdin"}, nul_terminated(overlooked)));
        }
        return {};
    }

    Result<> read_status() {
        auto running =
            TRY(git_.start(limited_to({"status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all",
                                       "--ignored=matching", "--ignore-submodules=dirty"},
                                      changed_),
                           {}));
        if (!given_.filters.empty())
            filter_finder_.emplace(TRY(git_.start_ahead({"check-attr", "-z", "--stdin", "filter"})));
        adder_.emplace(TRY(git_.start_ahead(adding_arguments())));
        const auto status = TRY(git_.finish(running));
        if (status.status != 0) return failure_of(status, "status");
        for (const auto line : split(status.errors, '\n')) {
            if (line.starts_with("warning: could not open directory '")) note_unread(cut(line, '\'').second);
        }
        for (const auto line : split(status.output, '\0')) {
            // An ignored one counts too, and git does not say what a nested repository holds.
            if (line.ends_with(".gitattributes") || (line.starts_with("? ") && line.ends_with('/')))
                has_attributes_of_start_ = false;
            if (line.starts_with("1 ")) take_tracked(line);
            if (line.starts_with("u ")) {
                has_conflicts_ = has_staged_ = true;
                take_file(after_fields(line, 10));
            }
            if (line.starts_with("? ")) TRY(take_untracked(line.substr(2), line.ends_with('/')));
            if (line.starts_with("! ") && exists(tree_.layer / Path(line.substr(2))))
                note(LeftOut::ignored, line.substr(2));
        }
        return {};
    }

    void take_tracked(std::string_view line) {
        const char staged = is_partial_ ? '.' : line.at(2);
        const char edited = line.at(3);
        const Path path = after_fields(line, 8);
        has_staged_ = has_staged_ || staged != '.';
        if (after_fields(line, 5).starts_with(submodule_mode)) {
            // The host sets the commit of each submodule that it gave.
            if (edited == 'T') note(LeftOut::repository, path);
            return;
        }
        if (edited == '.') return;
        has_overwritten_staged_ =
            has_overwritten_staged_ || (staged != '.' && staged != 'D' && !staged_for_user_.contains(path));
        if (edited == 'D') return removed_.push_back(path);
        take_file(path);
    }

    Result<> take_untracked(const Path& path, bool is_repository) {
        const auto lies_in = [&](const Path& folder) { return folder.contains(path); };
        if (std::ranges::any_of(tree_.others, lies_in)) return {};
        const auto in_project = Path(given_.prefix) / path;
        if (request_.worktree.empty() &&
            std::ranges::any_of(given_.carried, [&](const Path& root) { return root.contains(in_project); })) {
            if (exists(tree_.layer / path)) note(LeftOut::ignored, path);
            return {};
        }
        Path folder;
        for (const auto name : split(path.str(), '/')) {
            folder = folder / name;
            if (TRY(is_set_apart(folder))) return {};
        }
        if (!is_repository) {
            if (!exists(tree_.layer / path)) only_untracked_.insert(path);
            take_file(path);
            return {};
        }
        // git would record only the nested repository's commit, which the host does not have.
        note(LeftOut::repository, path);
        const auto inner =
            git_.with_work_tree(tree_.top / path).with_variable("GIT_INDEX_FILE", git_.directory() / "none");
        const auto listing = TRY(inner.run({"ls-files", "--others", "--exclude-standard", "-z"}));
        for (const auto name : split(listing, '\0')) TRY(take_untracked(path / name, name.ends_with('/')));
        return {};
    }

    // A first `npm install` must not land on the branch for want of an ignore rule.
    Result<bool> is_set_apart(const Path& path) {
        if (const auto known = set_apart_.find(path); known != set_apart_.end()) return known->second;
        const bool is_half_moved = path.name().starts_with(moving_folder_prefix);
        const bool is_apart = is_half_moved || (is_generated(tree_.top / path) && !TRY(tracks_any_of(path)));
        if (is_apart) note(is_half_moved ? LeftOut::half_moved : LeftOut::generated, path);
        return set_apart_[path] = is_apart;
    }

    void take_file(const Path& path) {
        if (path.str().size() > longest_path || std::ranges::count(path.str(), '/') > deepest_folder)
            return note_unread(path.str());
        const auto status = status_of(tree_.top / path).value_or(FileStatus{});
        const auto size = static_cast<std::uint64_t>(status.st_size);
        // git cannot hold a socket or a pipe.
        if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) return removed_.push_back(path);
        if (request_.without_gitmodules && path.name() == ".gitmodules") return note(LeftOut::refused, path);
        if (size > request_.largest_file || bytes_ + size > request_.all_files) return note(LeftOut::too_large, path);
        bytes_ += size;
        written_.push_back(path);
    }

    // The start's attributes count too, or a task could have a secret stored in clear by removing its line.
    Result<> leave_out_filtered() {
        if (given_.filters.empty() || written_.empty()) return {};
        const auto input = nul_terminated(written_);
        const auto at_start = git_.with_variable("GIT_INDEX_FILE", Path(given_.start_directory) / "index");
        auto asking = filter_finder_->give(input);
        auto answers = has_attributes_of_start_
                           ? ""
                           : TRY(at_start.run({"check-attr", "--cached", "-z", "--stdin", "filter"}, input));
        answers += TRY(git_.await_output(asking, "check-attr"));
        std::map<Path, std::string> filters;
        for (std::string_view rest = answers; !rest.empty();) {
            const auto [path, after_path] = cut(rest, '\0');
            const auto [filter, after_filter] = cut(cut(after_path, '\0').second, '\0');
            if (contains(given_.filters, filter)) filters.emplace(path, filter);
            rest = after_filter;
        }
        std::vector<Path> as_at_start;
        std::erase_if(written_, [&](const Path& path) {
            const auto filter = filters.find(path);
            const auto status = status_of(tree_.top / path).value_or(FileStatus{});
            if (filter == filters.end() || !S_ISREG(status.st_mode)) return false;
            if (only_untracked_.contains(path)) as_at_start.push_back(path);
            if (exists(tree_.layer / path))
                result_.notes.push_back({LeftOut::filtered, path.str(), filter->second,
                                         static_cast<std::uint64_t>(status.st_size), (status.st_mode & S_IXUSR) != 0});
            return true;
        });
        if (!as_at_start.empty())
            TRY(change_index({"reset", "-q", given_.start, "--pathspec-from-file=-", "--pathspec-file-nul"},
                             as_at_start));
        return {};
    }

    // One file that git will not take must not cost the rest, so a failure is narrowed down by halves.
    Result<> add(const std::vector<Path>& paths) {
        if (paths.empty()) return {};
        if (!adder_) adder_.emplace(TRY(git_.start_ahead(adding_arguments())));
        auto adding = adder_->give(nul_terminated(paths));
        adder_.reset();
        const auto outcome = TRY(git_.finish(adding));
        if (outcome.status == 0 && !mentions(outcome.errors, "Ignoring path")) return {};
        if (auto failure = failure_of(outcome, "update-index"); failure.value().code == ENOSPC || outcome.status > 128)
            return failure;
        if (paths.size() == 1) {
            note(LeftOut::refused, paths.front());
            return {};
        }
        const auto middle = paths.begin() + (std::ssize(paths) / 2);
        TRY(add({paths.begin(), middle}));
        return add({middle, paths.end()});
    }

    Result<std::string> commit_index() {
        adder_.reset();
        if (is_partial_) return commit_partial_index();
        auto asking = TRY(git_.start({"rev-parse", request_.parent + "^{tree}"}, {}));
        const auto tree = TRY(git_.run({"write-tree", "--missing-ok"}));
        if (tree == TRY(git_.await_output(asking, "rev-parse"))) return "";
        auto committing = TRY(git_.start({"commit-tree", "-p", request_.parent, "-m",
                                          "Files that the task left uncommitted", std::string(trim(tree))},
                                         {}));
        TRY(meanwhile_());
        return std::string(trim(TRY(git_.await_output(committing, "commit-tree"))));
    }

    void note(LeftOut why, const Path& path) {
        if (path.str().size() <= longest_path) result_.notes.push_back({why, path.str()});
    }
    void note_unread(std::string_view path) {
        result_.notes.push_back({LeftOut::unread, std::string(path.substr(0, 60))});
    }

    const OpenRepository& given_;
    CleanGit git_;
    const WorkTree& tree_;
    const CommitFiles& request_;
    const Meanwhile& meanwhile_;
    std::optional<Standby> filter_finder_;
    std::optional<Standby> adder_;  // has read the index and holds its lock, so it must go before any other writer
    std::optional<Strings> changed_;
    std::vector<Path> removed_;
    std::vector<Path> written_;
    std::set<Path> only_untracked_;  // the start's files, which the task took out of the index and left alone
    std::set<Path> staged_for_user_;
    std::map<Path, bool> set_apart_;
    std::uint64_t bytes_ = 0;
    bool is_partial_ = false;
    bool has_attributes_of_start_ = false;
    bool has_staged_ = false;
    bool has_overwritten_staged_ = false;
    bool has_conflicts_ = false;
    Leftovers result_;
};

}  // namespace

Result<Leftovers> commit_leftovers(const OpenRepository& given, const CleanGit& git, const WorkTree& tree,
                                   const CommitFiles& request, const Meanwhile& meanwhile) {
    const auto own = top_of(given) / ".git";
    Strings shaping{"info/exclude", "info/attributes"};
    for (const auto& name : names_in(own)) {
        if (name.starts_with("sharedindex.")) shaping.push_back(name);
    }
    for (const auto& name : request.reliance == Reliance::nothing ? Strings{} : shaping) {
        if (S_ISREG(status_of(own / name).value_or(FileStatus{}).st_mode))
            TRY(copy_tree(own / name, git.directory() / name));
    }
    if (request.reliance == Reliance::index) TRY(adopt_task_settings(given, git));
    return Committer(given, git, tree, request, meanwhile).run();
}

}  // namespace berm::guest
