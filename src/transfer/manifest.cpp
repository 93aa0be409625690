#include "transfer/manifest.hpp"

#include <fcntl.h>

#include <ctime>

namespace berm::transfer {
namespace {

using protocol::Put;

// Room is left for the host's own folder in a path.
constexpr std::size_t longest_path = 3500;
constexpr std::size_t deepest_folder = 400;
constexpr std::size_t most_named = 20;
// As many entries as the sidecar's memory holds.
constexpr std::size_t most_entries = 2'000'000;
// Sources still come when one huge file has taken the whole budget.
constexpr std::uint64_t small_file = mebibytes(1).count;
constexpr std::uint64_t reserve_for_small_files = mebibytes(128).count;

// The export leaves caches out too, and they can be gigabytes.
bool is_cache(const Fd& folder, const std::string& name) {
    const auto has = [&](std::string_view mark) { return status_of(folder, std::string(mark)).has_value(); };
    return has("CACHEDIR.TAG") ||
           (name == "node_modules" &&
            std::ranges::any_of(split(".package-lock.json .modules.yaml .yarn-state.yml .yarn-integrity", ' '), has));
}

std::uint64_t stamp_of(const FileStatus& status) {
    if (S_ISDIR(status.st_mode)) return status.st_mode;
    return std::hash<std::string>{}(fmt::format("{} {} {} {} {} {}", status.st_ino, status.st_mode, status.st_size,
                                                modified_in_nanoseconds(status), status.st_ctim.tv_sec,
                                                status.st_ctim.tv_nsec));
}

// Makes a file or folder readable for a while, since the task may have taken that right from its owner.
class OpenedUp {
public:
    OpenedUp(const Fd& parent, const std::string& name, mode_t mode) : parent_(parent), name_(name), mode_(mode) {
        if (is_closed()) best_effort(fchmodat(parent_.get(), name_.c_str(), (mode_ | needed()) & 07777, 0));
    }
    OpenedUp(const OpenedUp&) = delete;
    OpenedUp& operator=(const OpenedUp&) = delete;
    ~OpenedUp() {
        if (is_closed()) best_effort(fchmodat(parent_.get(), name_.c_str(), mode_ & 07777, 0));
    }

private:
    [[nodiscard]] mode_t needed() const { return S_ISDIR(mode_) ? S_IRUSR | S_IXUSR : S_IRUSR; }
    [[nodiscard]] bool is_closed() const { return (mode_ & needed()) != needed(); }

    const Fd& parent_;
    const std::string& name_;
    mode_t mode_;
};

}  // namespace

class Manifest::Scan {
public:
    Scan(Manifest& manifest, const protocol::CheckpointScope& scope, const Sink& sink)
        : entries_(manifest.entries_), scope_(scope), roots_(scope.roots.begin(), scope.roots.end()), sink_(sink) {}

    Result<> scan_folder(const Fd& folder, const Path& path, std::size_t depth) {
        auto listed = list_folder(folder);
        // A running task may have removed the folder meanwhile.
        auto names = !listed && listed.error().code == ENOENT ? Strings{} : TRY(std::move(listed));
        // Objects come last, so that no ref of a running task names one that is missing.
        std::ranges::sort(names, {},
                          [](const std::string& name) { return std::pair{name == "objects", std::string_view(name)}; });
        for (const auto& name : names) {
            if (is_wanted(path / name)) TRY(scan_entry(folder, name, path / name, depth));
        }
        std::ranges::sort(names);
        const auto prefix = path.empty() ? "" : path.str() + "/";
        for (auto known = entries_.lower_bound(prefix); known != entries_.end() && known->first.starts_with(prefix);) {
            const auto rest = known->first.substr(prefix.size());
            if (contains(rest, '/')) {
                known = entries_.lower_bound(prefix + std::string(cut(rest, '/').first) + static_cast<char>('/' + 1));
                continue;
            }
            if (!std::ranges::binary_search(names, rest) && is_wanted(known->first)) TRY(send_removal(known->first));
            ++known;
        }
        return {};
    }

    void treat_as_start() { is_start_ = true; }
    Strings take_left_out() { return std::move(left_out_); }

private:
    [[nodiscard]] bool is_wanted(const Path& path) const {
        return std::ranges::any_of(roots_,
                                   [&](const Path& root) { return root.contains(path) || path.contains(root); });
    }

    Result<> leave_out(const Path& path) {
        if (left_out_.size() < most_named) left_out_.emplace_back(cut(path.str(), '/').second.substr(0, 200));
        return {};
    }

    void forget_beneath(const std::string& path) {
        const auto prefix = path + "/";
        for (auto inner = entries_.lower_bound(prefix); inner != entries_.end() && inner->first.starts_with(prefix);
             ++inner)
            inner->second.is_present = false;
    }

    Result<> send_removal(const std::string& path) {
        const auto known = entries_.find(path);
        if (known == entries_.end() || !std::exchange(known->second.is_present, false)) return {};
        forget_beneath(path);
        return sink_(Put{path, known->second.is_from_start ? Put::Kind::whiteout : Put::Kind::removed});
    }

    Result<> scan_entry(const Fd& parent, const std::string& name, const Path& path, std::size_t depth) {
        if (path.str().size() > longest_path || depth > deepest_folder) return leave_out(path);
        const auto status = status_of(parent, name);
        // git cannot hold a socket, pipe or device.
        if (!status || !(S_ISDIR(status->st_mode) || S_ISREG(status->st_mode) || S_ISLNK(status->st_mode)))
            return send_removal(path.str());
        if (entries_.size() >= most_entries && !entries_.contains(path.str())) return leave_out(path);
        const OpenedUp opened(parent, name, status->st_mode);
        auto& known = entries_[path.str()];
        Entry now{stamp_of(*status), S_ISDIR(status->st_mode), true, known.is_from_start || is_start_,
                  known.has_changed};
        const bool differs = !is_start_ && (!known.is_present || known.stamp != now.stamp);
        now.has_changed = now.has_changed || differs;
        if (now.is_folder) {
            const auto folder = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
            if (!folder) return folder.error().code == ENOENT ? send_removal(path.str()) : leave_out(path);
            if (!scope_.has_caches && !now.is_from_start && is_cache(*folder, name)) return send_removal(path.str());
            const auto kind = known.is_present && known.is_folder ? Put::Kind::folder : Put::Kind::new_folder;
            if (differs) TRY(sink_(Put{path.str(), kind, static_cast<std::uint16_t>(status->st_mode & 0777)}));
            known = now;
            return scan_folder(*folder, path, depth + 1);
        }
        const auto size = now.has_changed ? static_cast<std::uint64_t>(status->st_size) : 0;
        if (size != 0 && bytes_ + size > scope_.most_bytes + (size <= small_file ? reserve_for_small_files : 0))
            return leave_out(path);
        bytes_ += size;
        if (differs) {
            bool has_begun = false;
            const auto sent = pack_entry(parent, name, path, *status, [&](const protocol::TreeMessage& message) {
                has_begun = true;
                return sink_(message);
            });
            if (!sent) return has_begun ? sent : leave_out(path);
            forget_beneath(path.str());
            // The file system's clock may be coarse.
            if (status->st_ctim.tv_sec + 1 >= began_) now.stamp = 0;
        }
        known = now;
        return {};
    }

    std::map<std::string, Entry>& entries_;
    const protocol::CheckpointScope& scope_;
    std::vector<Path> roots_;
    std::uint64_t bytes_ = 0;
    const Sink& sink_;
    Strings left_out_;
    bool is_start_ = false;
    std::time_t began_ = std::time(nullptr);
};

Result<Manifest> Manifest::of_start(const Fd& top, const Strings& roots) {
    Manifest manifest;
    const Sink nowhere;
    const protocol::CheckpointScope scope{roots};
    Scan scan(manifest, scope, nowhere);
    scan.treat_as_start();
    TRY(scan.scan_folder(top, {}, 0));
    return manifest;
}

Result<Strings> Manifest::send_changes(const Fd& top, const protocol::CheckpointScope& scope, const Sink& sink) {
    Scan scan(*this, scope, sink);
    TRY(scan.scan_folder(top, {}, 0));
    TRY(sink(protocol::Done{}));
    return scan.take_left_out();
}

std::string Manifest::str() const {
    std::string text;
    for (const auto& [path, entry] : entries_) {
        if (!entry.is_present && !entry.is_from_start) continue;
        text += fmt::format("{:d}{:d}{:d}{:d} {} {}", entry.is_folder, entry.is_present, entry.is_from_start,
                            entry.has_changed, entry.stamp, path);
        text += '\0';
    }
    return text;
}

Result<Manifest> Manifest::parse(std::string_view text) {
    Manifest manifest;
    for (const auto record : split(text, '\0')) {
        const auto [flags, rest] = cut(record, ' ');
        const auto [digits, path] = cut(rest, ' ');
        const auto stamp = parse_unsigned(digits);
        if (flags.size() != 4 || !stamp || path.empty()) return fail("the list of the pod's files is damaged");
        manifest.entries_.emplace_hint(
            manifest.entries_.end(), path,
            Entry{*stamp, flags[0] == '1', flags[1] == '1', flags[2] == '1', flags[3] == '1'});
    }
    return manifest;
}

}  // namespace berm::transfer
