#include "git/status_memo.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <chrono>

#include "base/digest.hpp"
#include "base/system.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

using WallClock = std::chrono::system_clock;

constexpr const char* memo_format = "2";
// Past about this many files, git's threads are as quick as a look at each from here.
constexpr std::size_t most_files_watched = 1500;
constexpr std::size_t usual_entry_size = 100;
constexpr std::size_t most_folders_watched = 200'000;

// Times advance in ticks, so a second change within one would not show.
bool was_settled_at(WallClock::time_point asked, const FileStatus& status) {
    const auto margin = std::chrono::milliseconds(status.st_ctim.tv_nsec == 0 ? 2100 : 30);
    return status.st_ctim.tv_sec <= WallClock::to_time_t(asked) &&
           WallClock::from_time_t(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec) + margin <
               asked;
}

// What an answer rests on.
enum class Basis : std::uint8_t {
    all_files,
    folders,  // only the names of untracked files hold, and git is asked about the tracked files each time
};

// What git reads outside the work tree, apart from its configuration. Nothing if that cannot be told.
std::optional<std::vector<Path>> files_beside(const Repository& repository, const Checkout& checkout, Basis basis) {
    const auto& own = repository.git_directory;
    const auto& common = repository.common_directory;
    std::vector<Path> files{common / "info/exclude", "/etc/gitattributes", common / "info/attributes"};
    if (basis == Basis::all_files) {
        const auto branch = "refs/heads/" + checkout.branch;
        const auto direct = checkout.branch.empty() && checkout.head ? checkout.head->str() : "ref: " + branch;
        if (trim(contents_of(own / "HEAD")) != direct) return std::nullopt;
        append(files, {own / "index", own / "HEAD", common / "packed-refs"});
        if (!checkout.branch.empty()) files.push_back(common / branch);
    }
    for (const auto& [key, usual] : {std::pair{"core.excludesfile", "ignore"}, {"core.attributesfile", "attributes"}}) {
        files.push_back(personal_git_file(repository.config.get(key), usual));
        if (!files.back().is_absolute()) return std::nullopt;
    }
    return files;
}

// The folders that git looked into, and the files there that count.
class WorkTreeWalk {
public:
    WorkTreeWalk(const Checkout& checkout, Basis basis)
        : ignored_(checkout.ignored.begin(), checkout.ignored.end()), basis_(basis) {}

    std::optional<std::vector<Path>> run(const Fd& top) {
        const auto most = basis_ == Basis::all_files ? 2 * most_files_watched : most_folders_watched;
        while (!waiting_.empty()) {
            const auto folder = std::move(waiting_.back());
            waiting_.pop_back();
            const auto opened = open_beneath(top, folder, O_RDONLY | O_DIRECTORY);
            if (!opened || !os::keeps_true_times(*opened) || !take(folder, *opened) || found_.size() > most)
                return std::nullopt;
        }
        return std::move(found_);
    }

private:
    bool take(const Path& folder, const Fd& opened) {
        found_.push_back(folder.empty() ? "." : folder);
        const auto entries = list_with_types(opened);
        const auto is_taken = [&](const FolderEntry& entry) { return take_entry(folder, entry.name, entry.type); };
        return entries && std::ranges::all_of(*entries, is_taken);
    }

    bool take_entry(const Path& folder, const std::string& name, int type) {
        const bool holds_rules = name == ".gitignore" || name == ".gitattributes";
        if (type == DT_UNKNOWN) return false;
        if (name == ".git") {
            if (folder.empty()) return true;
            // A submodule's commit is in a git directory of its own.
            if (basis_ == Basis::all_files) return false;
            found_.push_back(folder / ".git/HEAD");
        } else if (type == DT_DIR) {
            if (!ignored_.contains(folder / name)) waiting_.push_back(folder / name);
        } else if (holds_rules || (basis_ == Basis::all_files && !ignored_.contains(folder / name))) {
            found_.push_back(folder / name);
        }
        return true;
    }

    std::set<Path> ignored_;
    Basis basis_;
    std::vector<Path> waiting_{""};
    std::vector<Path> found_;
};

// A remembered answer. Its file holds a seal, the answer's size, the answer, and the paths that the answer rests on.
class Memo {
public:
    Memo(const Repository& repository, Basis basis, const Path& folder)
        : repository_(repository),
          basis_(basis),
          file_(folder / digest_of({repository.top.str(), std::to_string(static_cast<int>(basis))})),
          top_(open_file(repository.top, O_PATH | O_DIRECTORY).value_or(Fd())),
          stored_(contents_of(file_)) {}

    [[nodiscard]] std::optional<std::string_view> recall() const {
        const auto [seal, sealed] = cut(stored_, '\n');
        const auto answer = last_answer();
        if (!answer || seal_of(sealed, cut(sealed, '\n').second.substr(answer->size()), std::nullopt) != seal)
            return std::nullopt;
        return answer;
    }

    // Asks git, and stores the answer after a heading, which may use nothing that was read before this Memo was made.
    [[nodiscard]] Result<Checkout> renew(const std::function<Result<std::string>()>& make_heading = {}) const {
        auto asking = TRY(start_status(repository_, StatusOf::all_files));
        const auto heading = make_heading ? TRY(make_heading()) : "";
        // The walk must know what is ignored. That seldom changes, so it need not wait for git.
        const auto last = last_answer();
        const auto earlier = last ? parse_status(*last) : fail("none");
        auto inside = earlier ? WorkTreeWalk(*earlier, basis_).run(top_) : std::nullopt;
        const auto answer = TRY(output_of(asking.finish(), "status"));
        auto checkout = TRY(parse_status(answer));
        if (!earlier || earlier->ignored != checkout.ignored) inside = WorkTreeWalk(checkout, basis_).run(top_);
        const auto index = repository_.git_directory / "index";
        if (was_still(index, look_at(index), began_))
            keep(heading + answer, files_beside(repository_, checkout, basis_), inside);
        return checkout;
    }

private:
    [[nodiscard]] std::optional<std::string_view> last_answer() const {
        const auto [size_text, rest] = cut(cut(stored_, '\n').second, '\n');
        const auto size = parse_unsigned(size_text);
        return size && *size <= rest.size() ? std::optional(rest.substr(0, *size)) : std::nullopt;
    }

    void keep(const std::string& answer, std::optional<std::vector<Path>> paths,
              const std::optional<std::vector<Path>>& inside) const {
        if (!paths || !inside) return;
        append(*paths, *inside);
        const auto listed = nul_terminated(*paths);
        const auto sealed = fmt::format("{}\n{}{}", answer.size(), answer, listed);
        // The seal also shows a file that is half written.
        if (const auto seal = seal_of(sealed, listed, began_);
            seal && remove_tree(file_) && make_folders(file_.parent(), 0700))
            best_effort(write_file(file_, *seal + "\n" + sealed, 0600));
    }

    // A link among git's own files is followed, and one in the work tree is not.
    [[nodiscard]] std::optional<FileStatus> look_at(const Path& path) const {
        FileStatus status{};
        const int flags = path.is_absolute() ? 0 : AT_SYMLINK_NOFOLLOW;
        return fstatat(top_.get(), path.c_str(), &status, flags) == 0 ? std::optional(status) : std::nullopt;
    }

    // Whether a path was unchanged for a while before `asked`. For a missing file, its folder's times tell.
    [[nodiscard]] bool was_still(const Path& path, const std::optional<FileStatus>& status,
                                 WallClock::time_point asked) const {
        if (status) return was_settled_at(asked, *status);
        return !path.empty() && was_still(path.parent(), look_at(path.parent()), asked);
    }

    // A digest of the answer and of its paths' stamps. Nothing if `asked` is given and a path may have changed since.
    [[nodiscard]] std::optional<std::string> seal_of(std::string_view sealed, std::string_view paths,
                                                     std::optional<WallClock::time_point> asked) const {
        std::string stamps;
        for (const Path path : split(paths, '\0')) {
            const auto found = look_at(path);
            if (asked && !was_still(path, found, *asked)) return std::nullopt;
            const auto status = found.value_or(FileStatus{});
            const std::array<std::uint64_t, 6> stamp{static_cast<std::uint64_t>(status.st_dev),
                                                     status.st_ino,
                                                     static_cast<std::uint64_t>(status.st_size),
                                                     static_cast<std::uint64_t>(modified_in_nanoseconds(status)),
                                                     static_cast<std::uint64_t>(status.st_ctim.tv_sec),
                                                     static_cast<std::uint64_t>(status.st_ctim.tv_nsec)};
            stamps.append(reinterpret_cast<const char*>(stamp.data()), sizeof stamp);
        }
        Strings parts{memo_format,
                      std::string(sealed),
                      std::move(stamps),
                      repository_.git_directory.str(),
                      environment_variable("HOME"),
                      environment_variable("XDG_CONFIG_HOME")};
        for (const auto& entry : repository_.config.entries()) append(parts, {entry.key, entry.value});
        return digest_of(parts);
    }

    const Repository& repository_;
    Basis basis_;
    Path file_;
    Fd top_;
    std::string stored_;
    WallClock::time_point began_ = WallClock::now();
};

// Names the set of tracked paths. git lists them only once for each index.
Result<std::string> heading_for_index(const Repository& repository, const Path& folder) {
    const auto file = folder / digest_of({repository.top.str(), "tracked"});
    const auto began = WallClock::now();
    const auto look = [&] { return status_of(repository.git_directory / "index").value_or(FileStatus{}); };
    const auto index = look();
    const auto stamp = stamp_of("", index);
    const auto seal_of = [&](std::string_view heading) { return digest_of({stamp, std::string(heading)}); };
    const auto stored = contents_of(file);
    if (const auto [seal, heading] = cut(stored, '\n'); seal == seal_of(heading)) return std::string(heading);

    const auto paths = '\0' + TRY(repository.git.run({"ls-files", "-z", "-t"}));
    // git reads the rules of a file that is not checked out from the index.
    const bool is_sparse = mentions(paths, std::string_view("\0S ", 3));
    auto heading = fmt::format("# tracked {}", digest_of({paths, is_sparse ? stamp : ""})) + '\0';
    if (S_ISREG(index.st_mode) && was_settled_at(began, index) && stamp == stamp_of("", look()) &&
        make_folders(folder, 0700))
        best_effort(write_file(file, seal_of(heading) + "\n" + heading, 0600));
    return heading;
}

// git looks at the tracked files, and only the names of the others are remembered.
Result<Checkout> recall_large_checkout(const Repository& repository, Wanted wanted, const Path& folder) {
    const Memo memo(repository, Basis::folders, folder);
    std::optional<Capture> tracked;
    if (wanted == Wanted::everything) tracked.emplace(TRY(start_status(repository, StatusOf::tracked_files)));
    const auto answer = memo.recall();
    if (!answer) {
        tracked.reset();
        return memo.renew([&] { return heading_for_index(repository, folder); });
    }
    if (auto heading = TRY(heading_for_index(repository, folder)); !answer->starts_with(heading)) {
        tracked.reset();
        return memo.renew([&] { return heading; });
    }
    auto names = TRY(parse_status(*answer));
    if (!tracked) return names;
    auto checkout = TRY(parse_status(TRY(output_of(tracked->finish(), "status"))));
    append(checkout.edited, names.untracked);
    checkout.ignored = std::move(names.ignored);
    checkout.untracked = std::move(names.untracked);
    checkout.nested_repositories = std::move(names.nested_repositories);
    return checkout;
}

Result<Checkout> through_memo(const Repository& repository, Wanted wanted, const Path& folder) {
    // With reftable, no one file has the branch.
    if (repository.config.get("extensions.refstorage")) return inspect_checkout(repository);
    const auto index = status_of(repository.git_directory / "index").value_or(FileStatus{});
    if (std::cmp_greater_equal(index.st_size, most_files_watched * usual_entry_size))
        return recall_large_checkout(repository, wanted, folder);
    const Memo memo(repository, Basis::all_files, folder);
    const auto answer = memo.recall();
    return answer ? parse_status(*answer) : memo.renew();
}

}  // namespace

Result<Checkout> recall_checkout(const Repository& repository, Wanted wanted, const Path& folder) {
    auto checkout = TRY(through_memo(repository, wanted, folder));
    if (wanted == Wanted::everything) return checkout;
    return Checkout{.ignored = std::move(checkout.ignored),
                    .untracked = std::move(checkout.untracked),
                    .nested_repositories = std::move(checkout.nested_repositories)};
}

}  // namespace berm
