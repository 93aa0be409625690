#include "helpers/review/scan/listing.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <deque>

#include "helpers/review/auto_run.hpp"
#include "helpers/review/scan/contents.hpp"
#include "helpers/review/scan/settings.hpp"

namespace berm::review::scan {
namespace {

constexpr std::size_t most_entries = 2'000'000;

Result<std::vector<FolderEntry>> entries_of(const Fd& top, const Path& path) {
    const auto folder = TRY(open_beneath(top, path, O_RDONLY | O_DIRECTORY));
    auto entries = TRY(list_with_types(folder));
    for (auto& [name, type] : entries) {
        if (type == DT_UNKNOWN) type = IFTODT(status_of(folder, name).value_or(FileStatus{}).st_mode);
    }
    return entries;
}

// git takes any folder with these entries for a repository, whatever its name. A clone can bring one along.
bool is_git_directory(const std::vector<FolderEntry>& entries) {
    const auto has = [&](std::string_view name) {
        return std::ranges::find(entries, name, &FolderEntry::name) != entries.end();
    };
    // A `commondir` file sends git to a second folder, which needs no HEAD.
    const bool has_store = has("objects") && has("refs");
    return has("HEAD") ? has_store || has("commondir") : has_store && has("config");
}

class Walk {
public:
    explicit Walk(const Fd& top) : top_(top) {}

    Result<Listing> run() {
        for (std::size_t seen = 0; !waiting_.empty(); waiting_.pop_front()) {
            const auto& folder = waiting_.front();
            if (seen > most_entries) {
                leave_out(folder.path,
                          fmt::format("this and deeper folders are past the limit of {} names", most_entries));
                break;
            }
            const auto entries = entries_of(top_, folder.path);
            if (!entries && folder.path.empty()) return Failure(entries.error());
            if (!entries) leave_out(folder.path, why_unread(entries.error()));
            if (!entries) continue;
            seen += entries->size();
            visit(folder, *entries);
        }
        std::ranges::sort(listing_.files);
        return std::move(listing_);
    }

    // git would open a FIFO that is named .gitignore, or follow a link in its directory to a device.
    [[nodiscard]] bool met_a_trap_for_git() const { return met_a_trap_; }

private:
    struct Folder {
        Path path;
        bool is_gits = false;  // in a .git, whose files are not the project's
        bool holds_hooks = false;
    };

    void leave_out(const Path& path, std::string why) {
        listing_.findings.push_back({"unread", Severity::ask, path, std::move(why)});
    }

    void visit(const Folder& folder, const std::vector<FolderEntry>& entries) {
        const bool is_repository = is_git_directory(entries);
        if (is_repository && !folder.is_gits) {
            listing_.findings.push_back({"auto-run", Severity::note, folder.path.empty() ? "." : folder.path,
                                         "a bare repository: git obeys its configuration when run inside it"});
        }
        for (const auto& [name, type] : entries) {
            auto path = folder.path / name;
            const bool is_configuration = is_repository && (name == "config" || name == "config.worktree");
            const bool is_hooks = is_repository && name == "hooks";
            const bool is_hook = folder.holds_hooks && !name.ends_with(".sample");
            if (type == DT_DIR) {
                const bool is_gits = folder.is_gits || (name == ".git" && status_of(top_, (path / "HEAD").str()));
                const bool holds_objects = is_gits && name.size() == 2 && folder.path.name() == "objects";
                if (!holds_objects) waiting_.push_back({std::move(path), is_gits, is_hooks});
                continue;
            }
            if (is_configuration || is_hook || (is_hooks && type == DT_LNK))
                listing_.git_files.push_back(
                    {path, is_configuration ? GitFile::Role::configuration : GitFile::Role::hook});
            if (type == DT_REG) {
                if (!folder.is_gits) listing_.files.push_back(std::move(path));
            } else if (type == DT_LNK) {
                const bool is_read_by_git =
                    folder.is_gits || is_repository || name == ".git" || folder.path.name() == "info";
                met_a_trap_ |= is_read_by_git && !folder.holds_hooks;
                if (!folder.is_gits) listing_.links.push_back(std::move(path));
            } else if (type != DT_SOCK) {
                met_a_trap_ = true;
                leave_out(path, "a FIFO or a device, which was not opened");
            }
        }
    }

    const Fd& top_;
    std::deque<Folder> waiting_{Folder{}};
    Listing listing_;
    bool met_a_trap_ = false;
};

// Whether a repository's configuration would have git open a file of its choosing.
bool sends_git_elsewhere(const Fd& top, const Listing& listing) {
    Reader reader(top);
    return std::ranges::any_of(listing.git_files, [&](const GitFile& file) {
        if (file.role != GitFile::Role::configuration) return false;
        const auto contents = reader.read(file.path);
        const auto settings = contents ? settings_of(contents->text, Format::git) : Failure(contents.error());
        return !settings || std::ranges::any_of(*settings, [](const Setting& setting) {
            return setting.key.starts_with("include") || setting.key == "core/excludesfile";
        });
    });
}

std::set<Path> ignored_folders(std::string_view listed) {
    std::set<Path> folders;
    for (const auto name : split(listed, '\0')) {
        Path folder = name;
        if (name.ends_with('/') && !holds_what_runs(folder.name()) && !runs_by_itself(folder / "file"))
            folders.insert(std::move(folder));
    }
    return folders;
}

void leave_out_folders(const std::set<Path>& folders, Listing& listing) {
    if (folders.empty()) return;
    // Neighbours in a list mostly share their folder.
    Path last_folder;
    bool last_answer = false;
    const auto is_within = [&](const Path& path) {
        if (auto folder = path.parent(); folder != last_folder) {
            last_folder = folder;
            while (!folder.empty() && !folders.contains(folder)) folder = folder.parent();
            last_answer = !folder.empty();
        }
        return last_answer;
    };
    std::erase_if(listing.files, is_within);
    std::erase_if(listing.links, is_within);
    std::erase_if(listing.git_files, [&](const GitFile& file) { return is_within(file.path); });
    std::erase_if(listing.findings,
                  [&](const Finding& finding) { return folders.contains(finding.path) || is_within(finding.path); });
    listing.findings.push_back(
        {"unread", Severity::note, {}, "folders that git ignores were left out: " + some_of(names_of(folders))});
}

}  // namespace

Result<Listing> list_tree(const Fd& top, const ListIgnored& list_ignored) {
    Walk walk(top);
    auto listing = TRY(walk.run());
    if (!walk.met_a_trap_for_git() && !sends_git_elsewhere(top, listing))
        leave_out_folders(ignored_folders(list_ignored()), listing);
    return listing;
}

}  // namespace berm::review::scan
