#include "helpers/docker/shared_paths.hpp"

#include "base/encoding.hpp"
#include "base/tar.hpp"
#include "helpers/docker/routes.hpp"

namespace berm::docker {
namespace {

using namespace protocol;

constexpr std::size_t most_shared_folders = 32;
constexpr Bytes largest_single_file = mebibytes(64);

Result<> pass_changes(Helper& from, Helper& to) {
    const auto sent = from.ask(SendChanges{}, [&](FromHelper& message) -> Result<> {
        auto* change = std::get_if<SharedFile>(&message);
        return change == nullptr ? unexpected(message) : to.send(std::move(*change));
    });
    const auto taken = to.ask(Done{});
    return sent ? taken : sent;
}

}  // namespace

void SharedPaths::take_sandbox(gateway::Channel connection) {
    const Lock lock(mutex_);
    if (!sandbox_) sandbox_.emplace(std::move(connection));
    arrived_.notify_all();
}

Result<Helper*> SharedPaths::sandbox(Lock& lock) {
    if (arrived_.wait_for(lock, std::chrono::seconds(30), [&] { return sandbox_.has_value(); })) return &*sandbox_;
    return fail("berm's helper in the sandbox has not started");
}

Result<TaskAuthorities> SharedPaths::authorities() {
    Lock lock(mutex_);
    TaskAuthorities found;
    TRY(TRY(sandbox(lock))->ask(TaskAuthorities{}, [&](FromHelper& message) -> Result<> {
        if (auto* given = std::get_if<TaskAuthorities>(&message)) found = std::move(*given);
        return {};
    }));
    return found;
}

Result<std::optional<SharedFile>> SharedPaths::choose(const Path& source, Lock& lock) {
    std::optional<SharedFile> file;
    TRY(TRY(sandbox(lock))->ask(OpenShared{source, !folders_.contains(source)}, [&](FromHelper& message) -> Result<> {
        auto* piece = std::get_if<SharedFile>(&message);
        if (piece == nullptr || S_ISDIR(piece->mode)) return {};
        if (file) piece->bytes = std::move(file->bytes) + piece->bytes;
        file = std::move(*piece);
        if (file->bytes.size() <= largest_single_file.count) return {};
        return fail("it is over {}. Mount its folder", largest_single_file);
    }));
    return file;
}

void SharedPaths::drop(const Path& source) {
    const auto folder = folders_.extract(source);
    best_effort(engine_.remove_container(folder.mapped().copier.container()));
    best_effort(engine_.ask({"DELETE", "/volumes/" + folder.mapped().volume}));
}

Result<> SharedPaths::open_one(BindMount& mount, Lock& lock) {
    if (TRY(choose(mount.source, lock))) return {};
    if (!folders_.contains(mount.source)) {
        // A folder outlasts its containers, so that the next `docker run` copies only what has changed.
        if (folders_.size() == most_shared_folders) {
            const auto unused = std::ranges::find_if(folders_, [](const auto& one) { return one.second.users == 0; });
            if (unused == folders_.end()) return fail("a task can mount {} folders at most", most_shared_folders);
            drop(Path(unused->first));
        }
        const auto volume = fmt::format("{}.copy-{}", engine_.owner(), random_hex(4));
        const boost::json::object body{{"Name", volume}, {"Labels", engine_.own_label()}};
        TRY(engine_.make({"POST", "/volumes/create", json_line(body)}));
        auto copier = TRY(Helper::start(
            engine_, {"copy",
                      {"CHOWN", "DAC_OVERRIDE", "FOWNER"},
                      "",
                      {{"ReadonlyRootfs", true}, {"Binds", to_json(Strings{volume + ':' + copy_in_helper})}}}));
        auto& folder = folders_.emplace(mount.source, Folder{volume, std::move(copier)}).first->second;
        auto filled = folder.copier.ask(OpenShared{copy_in_helper}, [](FromHelper& /*kind*/) { return Result<>{}; });
        if (filled) filled = exchange_one(mount.source, lock);
        if (!filled) drop(mount.source);
        TRY(filled);
    }
    auto& folder = folders_.at(mount.source);
    ++folder.users;
    mount.volume = folder.volume;
    return {};
}

Result<> SharedPaths::open(std::vector<BindMount>& mounts) {
    if (mounts.empty()) return {};
    Lock lock(mutex_);
    for (auto& mount : mounts) {
        if (const auto opened = open_one(mount, lock); !opened)
            return reject(status::forbidden, "{} cannot be mounted: {}", mount.source, opened.error().message);
    }
    for (const auto& file : mounts) {
        const auto holds_it = [&](const BindMount& one) {
            return !one.volume.empty() && one.target.contains(file.target);
        };
        // The copy of such a file would land in the task's own folder.
        if (file.volume.empty() && std::ranges::any_of(mounts, holds_it)) {
            return reject(status::forbidden, "the file {} cannot be mounted inside a mounted folder. Copy it there",
                          file.source);
        }
    }
    return {};
}

void SharedPaths::release(const std::vector<BindMount>& mounts) {
    if (mounts.empty()) return;
    const Lock lock(mutex_);
    for (const auto& mount : mounts) {
        if (!mount.volume.empty()) --folders_.at(mount.source).users;
    }
}

Result<> SharedPaths::place_files(const std::string& container, const std::vector<BindMount>& mounts) {
    for (const auto& mount : mounts) {
        if (!mount.volume.empty()) continue;
        Lock lock(mutex_);
        const auto file = TRY(choose(mount.source, lock));
        lock.unlock();
        if (!file) return fail("{} is no longer a file", mount.source);
        // Podman with one user can give a file to nobody else.
        const auto owner =
            engine_.is_podman() ? Identity{.uid = 0, .gid = 0} : Identity{.uid = file->user, .gid = file->group};
        const auto placed =
            engine_.ask({.method = "PUT",
                         .target = fmt::format("/containers/{}/archive?path=/&noOverwriteDirNonDir=1", container),
                         .body = tar_of({{mount.target.relative_to("/"), file->bytes, file->mode & 0777}}, owner),
                         .is_archive = true});
        if (!placed) return fail("{} cannot be mounted: {}. Mount its folder", mount.source, placed.error().message);
    }
    return {};
}

Result<> SharedPaths::exchange_one(const Path& source, Lock& lock) {
    const auto folder = folders_.find(source);
    if (folder == folders_.end() || TRY(choose(source, lock))) return {};
    TRY(pass_changes(*sandbox_, folder->second.copier));
    return pass_changes(folder->second.copier, *sandbox_);
}

Result<> SharedPaths::exchange(const std::vector<BindMount>& mounts) {
    Result<> outcome;
    for (const auto& mount : mounts) {
        if (mount.volume.empty()) continue;
        Lock lock(mutex_);
        const auto passed = exchange_one(mount.source, lock);
        if (passed) continue;
        outcome = fail("the containers' copy of {} is not up to date: {}", mount.source, passed.error().message);
        if (const auto& problem = outcome.error().message; std::exchange(last_problem_, problem) != problem)
            report(Decided{"a mounted folder", false, problem});
    }
    return outcome;
}

}  // namespace berm::docker
