#include "task/services/mounts.hpp"

#include <ranges>

#include "base/digest.hpp"
#include "base/tree.hpp"
#include "boundary/sandbox/root.hpp"
#include "images/tools.hpp"
#include "planner/image_plan.hpp"
#include "planner/layer_paths.hpp"

namespace berm::services {
namespace {

using Kind = ServiceMount::Kind;

bool is_fresh_anyway(const Path& target) {
    return contains(std::array{"/tmp", "/var/tmp", "/run", "/dev/shm"}, target.str());
}

Result<Path> target_in(const Image& image, const Path& written) {
    const Path link = "/var/run";  // every sandbox has it
    const auto path = link.contains(written) ? Path("/run") / written.relative_to(link) : written;
    return Path("/") / TRY(resolved_in(image.layers, path));
}

// The Compose file's mounts, and the image's own volumes that they leave over, each at the place where it takes effect.
Result<std::vector<ServiceMount>> mounts_of(const Provided& service) {
    std::vector<ServiceMount> mounts;
    for (auto mount : service.spec.mounts) {
        mount.target = TRY(target_in(service.image, mount.target));
        if (mount.kind != Kind::memory || !is_fresh_anyway(mount.target)) mounts.push_back(std::move(mount));
    }
    for (const auto& path : service.image.config.volumes) {
        const auto target = TRY(target_in(service.image, path));
        const auto covers_it = [&](const ServiceMount& mount) {
            return mount.target == target || (mount.kind != Kind::project && mount.target.contains(target));
        };
        if (!is_fresh_anyway(target) && std::ranges::none_of(mounts, covers_it))
            mounts.push_back({.kind = Kind::volume, .target = target});
    }
    for (const auto& mount : mounts) {
        const auto holds_it = [&](const Path& top) { return top.contains(mount.target); };
        if (mount.target == "/" || mount.target == "/run" ||
            std::ranges::any_of(std::array{"/dev", "/proc", "/sys", "/.berm"}, holds_it))
            return fail("nothing can be mounted at {}, which the sandbox makes itself", mount.target);
    }
    return mounts;
}

}  // namespace

bool Mounts::is_shared(const ServiceMount& mount) const {
    std::size_t uses = 0;
    for (const auto& service : provision_.services) {
        uses += std::ranges::count_if(service.spec.mounts, [&](const ServiceMount& other) {
            return other.kind == Kind::volume && other.source == mount.source;
        });
    }
    return mount.kind == Kind::volume && !mount.source.empty() && uses > 1;
}

Result<Path> Mounts::stage_folder(const Provided& service, mode_t mode) {
    auto folder = folder_.staged(service.spec.name) / std::to_string(staged_++);
    TRY(make_folders(folder));
    TRY(check(chmod(folder.c_str(), (mode & 0777) | S_IRWXU), "set the mode of", folder.str()));
    return folder;
}

// A volume starts as the task's last sandbox left it, or else as setup did, or else with the image's files.
Result<Share> Mounts::first_use(const Provided& service, const std::string& volume, Share share) {
    share.form = Share::Form::copy;
    if (const auto kept = status_of(folder_.volumes() / volume)) {
        share.kept = folder_.volumes() / volume;
        share.source = TRY(stage_folder(service, kept->st_mode));
        return share;
    }
    const auto& setup = task_.workspace.setup;
    auto parts = setup.empty() ? std::vector<Path>{} : parts_at({Folder::in(setup).volumes()}, volume);
    if (parts.empty()) parts = parts_at(service.image.layers, share.target);
    if (!parts.empty() && !is_real_folder(parts.front()))
        return fail("{} is a file in the image, so it cannot be a volume", share.target);
    for (const auto& part : parts) {
        // By the files' lengths, since a copy fills the holes of a sparse file.
        if (images::size_of(part) > task_.limits.disk)
            return fail("the volume at {} is over the disk limit of {}. Raise it with --disk", share.target,
                        task_.limits.disk);
    }
    if (parts.size() == 1) {
        share.source = parts.front();
        return share;
    }
    share.source = TRY(stage_folder(service, parts.empty() ? 0755 : status_of(parts.front()).value().st_mode));
    for (const auto& part : parts | std::views::reverse) TRY(copy_tree(part, share.source));
    return share;
}

Result<Mounts::Wanted> Mounts::wanted_for(const Provided& service, const ServiceMount& mount) {
    Share share{.target = mount.target, .personal = true, .required = true, .is_read_only = mount.is_read_only};
    if (mount.kind == Kind::volume) {
        // A service's name has no '/', so the two kinds of name cannot meet.
        return Wanted{share, mount.source.empty() ? digest_of({service.spec.name + "/", mount.target.str()})
                                                  : digest_of({"volume", mount.source})};
    }
    if (mount.kind == Kind::project) {
        const auto& layers = task_.workspace.layers;
        const auto source = TRY(resolved_in(layers, mount.source));
        const auto parts = parts_at(layers, source);
        if (!mount.source.empty()) append(mounted_, {mount.source, source.str()});
        // Such as an ignored folder for a database's files. Compose would make it.
        if (parts.empty()) {
            notices_.push_back(fmt::format("{} is not among the task's files, so the service {} has a volume at {}",
                                           mount.source, service.spec.name, mount.target));
            const auto in_image = parts_at(service.image.layers, mount.target);
            if (!in_image.empty() && !is_real_folder(in_image.front()))
                return fail("it mounts {}, which is missing, ignored or hidden. Commit it, or show it with --copy",
                            mount.source);
            return Wanted{share, digest_of({service.spec.name + "/", "project", mount.source})};
        }
        share.source = parts.front();
        share.beneath = {parts.begin() + 1, parts.end()};
        return Wanted{share};
    }
    // A tmpfs is an overlay of an empty folder: as fresh, as quick to sync, and within the limits.
    share.source = TRY(stage_folder(service));
    if (mount.kind == Kind::content) {
        share.source = share.source / "content";
        TRY(write_file(share.source, mount.source));
    }
    return Wanted{share};
}

Result<OwnVolumes> Mounts::add_to(Plan& plan, const Provided& service) {
    auto mounts = TRY(mounts_of(service));
    // The root is read-only, so a working folder that is new at its top needs a place.
    if (const auto names = split(plan.directory.str(), '/'); !names.empty()) {
        const auto top = Path("/") / names.front();
        if (!is_made_by_sandbox(names.front()) && parts_at(service.image.layers, top).empty() &&
            std::ranges::none_of(mounts, [&](const ServiceMount& one) { return one.target.contains(plan.directory); }))
            mounts.push_back({.kind = Kind::memory, .target = plan.directory});
    }
    plan.shares = shares_of(service.image, {"/var/tmp"});
    for (const auto& mount : mounts)
        std::erase_if(plan.shares, [&](const Share& share) { return share.target == mount.target; });

    OwnVolumes own;
    for (const auto& mount : mounts) {
        // Another service could swap the mount point for a link while this sandbox is being built.
        const auto lies_inside = [&](const ServiceMount& other) {
            return &other != &mount && mount.target.contains(other.target);
        };
        if (is_shared(mount) && std::ranges::any_of(mounts, lies_inside))
            return fail("it mounts something inside the shared volume {}. Mount that elsewhere", mount.source);
        // One place can be watched. With a second, all of the project counts as read.
        if (mount.kind == Kind::project && mount.source.empty() && task_.reports_reads &&
            !std::exchange(plan.company.watched_folder, mount.target.str()).empty())
            mounted_.emplace_back();
        auto [share, volume] = TRY(wanted_for(service, mount));
        if (const auto used = in_use_.find(volume); used != in_use_.end()) {
            share.form = Share::Form::borrowed;
            share.source = used->second;
        } else if (!volume.empty()) {
            share = TRY(first_use(service, volume, share));
            own[plan.shares.size()] = volume;
            in_use_[volume] = confine::State{folder_.state(service.spec.name)}.share(plan.shares.size());
        }
        plan.shares.push_back(std::move(share));
    }
    return own;
}

}  // namespace berm::services
