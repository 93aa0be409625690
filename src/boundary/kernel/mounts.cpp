#include "boundary/kernel/mounts.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "base/tree.hpp"

namespace berm::confine {
namespace {

// The root is put together here, in this mount namespace alone. No mount's source lies beneath /proc.
constexpr const char* stage = "/proc";
constexpr unsigned long harmless = MS_NOSUID | MS_NODEV;

Result<> restrict_mount(const Path& path, Access access, unsigned flags) {
    mount_attr attributes{.attr_set = MOUNT_ATTR_NOSUID};
    if (access != Access::device) attributes.attr_set |= MOUNT_ATTR_NODEV;
    // A device can be written on a read-only mount, but its owner and mode cannot be changed.
    if (access != Access::writable) attributes.attr_set |= MOUNT_ATTR_RDONLY;
    TRY(check(mount_setattr(AT_FDCWD, path.c_str(), flags, &attributes, sizeof attributes), "restrict", path.str()));
    if (access == Access::writable) return {};
    struct statvfs seen{};
    TRY(check(statvfs(path.c_str(), &seen), "read back", path.str()));
    if ((seen.f_flag & ST_RDONLY) == 0) return fail("{} did not become read-only", path);
    return {};
}

class Builder {
public:
    Builder(const std::vector<View>& views, Fd root) : views_(views), root_(std::move(root)) {}

    Result<> apply(const Mount& mount) {
        return std::visit([&](const auto& what) { return this->make(mount.target.relative_to("/"), what); },
                          mount.what);
    }

private:
    [[nodiscard]] Path reachable(const Path& source) const {
        for (std::size_t index = 0; index < views_.size(); ++index) {
            const auto& view = views_[index].path;
            if (view.contains(source)) return Path(fmt::format("view{}", index)) / source.relative_to(view);
        }
        return source;
    }

    // Mount points are made without following links, which would lead to the host's files.
    Result<int> parent_of(const Path& target) {
        if (!parent_ || parent_path_ != target.parent()) {
            parent_ = TRY(make_folders_beneath(root_, target.parent()));
            parent_path_ = target.parent();
        }
        return parent_.get();
    }

    Result<Path> folder_at(const Path& target) {
        if (mkdirat(TRY(parent_of(target)), target.name().c_str(), 0755) != 0) TRY(make_folders_beneath(root_, target));
        return Path("root") / target;
    }

    Result<Path> file_at(const Path& target) {
        if (mknodat(TRY(parent_of(target)), target.name().c_str(), S_IFREG | 0644, 0) != 0)
            TRY(open_beneath(root_, target, O_PATH));
        return Path("root") / target;
    }

    Result<> mount_new(const Path& target, const char* type, unsigned long flags, const std::string& options) {
        const auto point = TRY(folder_at(target));
        return check(mount(type, point.c_str(), type, flags, options.c_str()), fmt::format("mount {} at", type),
                     "/" + target.str());
    }

    Result<> make(const Path& target, const Folder& /*folder*/) {
        TRY(folder_at(target));
        return {};
    }

    Result<> make(const Path& target, const Link& link) {
        return check(symlinkat(link.text.c_str(), TRY(parent_of(target)), target.name().c_str()), "link", target.str());
    }

    Result<> make(const Path& target, const File& file) {
        TRY(parent_of(target));
        const auto made = TRY(open_beneath(root_, target, O_WRONLY | O_CREAT | O_EXCL, file.mode));
        return write_all(made.get(), file.content);
    }

    Result<> make(const Path& target, const Replacement& replacement) {
        // What is not shown needs no cover. The host's path has no links, so any link on the way is an image's.
        if (const auto found = open_beneath(root_, target, O_PATH); !found)
            return contains(std::array{ENOENT, ENOTDIR, ELOOP, EACCES}, found.error().code) ? Result<>{}
                                                                                            : Failure(found.error());
        const auto [staged, is_new] = staged_.try_emplace(replacement.content, std::to_string(names_++));
        if (is_new) TRY(write_file(staged->second, *replacement.content));
        return make(target, Bind{staged->second});
    }

    Result<> make(const Path& target, const Bind& bind) {
        const auto source = reachable(bind.source);
        const auto point = TRY(is_folder(source) ? folder_at(target) : file_at(target));
        TRY(check(mount(source.c_str(), point.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "mount",
                  bind.source.str()));
        auto restricted = restrict_mount(point, bind.access, AT_RECURSIVE);
        if (!restricted) umount2(point.c_str(), MNT_DETACH);
        return restricted;
    }

    Result<> make(const Path& target, const Freeze& /*freeze*/) {
        // A sparse checkout lacks some tracked paths.
        if (const auto found = open_beneath(root_, target, O_PATH); !found)
            return found.error().code == ENOENT ? Result<>{} : Failure(found.error());
        parent_.close();
        const auto point = Path("root") / target;
        TRY(check(mount(point.c_str(), point.c_str(), nullptr, MS_BIND, nullptr), "freeze", "/" + target.str()));
        return restrict_mount(point, Access::read_only, 0);
    }

    Result<> make(const Path& target, const Tmpfs& tmpfs) {
        return mount_new(target, "tmpfs", harmless | (tmpfs.access == Access::read_only ? MS_RDONLY : 0),
                         tmpfs.options);
    }

    Result<> make(const Path& target, const Proc& /*proc*/) {
        auto mounted = mount_new(target, "proc", harmless | MS_NOEXEC, "");
        if (mounted || mounted.error().code != EPERM) return mounted;
        return fail(
            "cannot mount a private /proc, because parts of this machine's /proc are masked, as in a container. "
            "Start the container with `--security-opt systempaths=unconfined` (Docker) or "
            "`--security-opt unmask=ALL` (Podman), or run berm outside it");
    }

    Result<> make(const Path& target, const Terminals& /*terminals*/) {
        // Terminals come from one pool for the whole machine.
        return mount_new(target, "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620,max=256");
    }

    // The options hold short links in place of paths: they must fit in a page, and ',' and ':' would need quoting.
    Result<std::string> short_name(const Path& path) {
        auto name = std::to_string(names_++);
        TRY(check(symlink(reachable(path).c_str(), name.c_str()), "link", path.str()));
        return name;
    }

    Result<> make(const Path& target, const Overlay& overlay) {
        Strings lower;
        // Without an upper layer, the kernel wants two lower ones.
        if (!overlay.hidden.empty() || !overlay.added.empty() || overlay.upper.empty()) {
            const Path mask = std::to_string(names_++);
            TRY(make_folders(mask));
            for (const auto& name : overlay.hidden) TRY(make_whiteout(mask / name));
            for (const auto& [name, file] : overlay.added) TRY(place_file(mask / name, file.content, file.mode));
            lower.push_back(mask.str());
        }
        for (const auto& layer : overlay.lower) lower.push_back(TRY(short_name(layer)));
        auto options = "userxattr,lowerdir=" + join(lower, ":");
        if (!overlay.upper.empty()) {
            const auto upper = TRY(short_name(overlay.upper));
            const auto work = TRY(short_name(overlay.work));
            // Unless the overlay is volatile, unmounting syncs the whole file system beneath.
            options += fmt::format(",upperdir={},workdir={}{}", upper, work, overlay.honours_sync ? "" : ",volatile");
        }
        auto mounted = mount_new(target, "overlay", harmless | (overlay.upper.empty() ? MS_RDONLY : 0), options);
        if (!mounted && mounted.error().code != ENOSPC) mounted.error().code = overlay_refused;
        return mounted;
    }

    const std::vector<View>& views_;
    Fd root_;
    // The latest target's parent. A mount over that folder has another parent, so parent_ never leads beneath a mount.
    Fd parent_;
    Path parent_path_;
    int names_ = 0;
    std::map<SharedText, Path> staged_;  // each JDK gets the same large store
};

bool has_writable_source(const Mount& mount) {
    const auto* bind = std::get_if<Bind>(&mount.what);
    const auto* overlay = std::get_if<Overlay>(&mount.what);
    return (bind != nullptr && bind->access == Access::writable) || (overlay != nullptr && !overlay->upper.empty());
}

Result<> attach_views(const std::vector<View>& views) {
    for (std::size_t index = 0; index < views.size(); ++index) {
        const auto point = fmt::format("view{}", index);
        const auto status = status_of(views[index].tree, "");
        TRY(status && S_ISDIR(status->st_mode) ? make_folders(point) : write_file(point, ""));
        TRY(check(move_mount(views[index].tree.get(), "", AT_FDCWD, point.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "mount",
                  views[index].path.str()));
    }
    return {};
}

}  // namespace

Result<std::vector<Path>> enter_root(const std::vector<Mount>& mounts, const std::vector<View>& views,
                                     const std::function<Result<>()>& await_writable) {
    TRY(check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private"));
    TRY(check(mount("tmpfs", stage, "tmpfs", harmless, "mode=0700"), "mount a tmpfs"));
    TRY(check(chdir(stage), "enter", stage));
    TRY(attach_views(views));
    TRY(make_folders("root"));
    TRY(check(mount("tmpfs", "root", "tmpfs", harmless, "mode=0755"), "mount the root"));

    // A path sorts before those beneath it, so nothing is covered by accident.
    std::multimap<Path, const Mount&> in_order;
    for (const auto& mount : mounts) in_order.emplace(mount.target, mount);
    Builder builder(views, TRY(open_file("root", O_PATH | O_DIRECTORY)));
    std::vector<Path> missed;
    bool has_waited = !await_writable;
    for (const auto& [target, mount] : in_order) {
        if (has_writable_source(mount) && !std::exchange(has_waited, true)) TRY(await_writable());
        auto applied = builder.apply(mount);
        // Where the data's file system cannot be an upper layer, read-only is better than absent.
        if (const auto* overlay = std::get_if<Overlay>(&mount.what); !applied && mount.optional && overlay != nullptr) {
            applied = builder.apply({target, Overlay{overlay->lower, overlay->hidden}});
        }
        if (!applied && !mount.optional) return Failure(applied.error());
        if (!applied) missed.push_back(target);
    }

    if (!has_waited) TRY(await_writable());
    TRY(restrict_mount("root", Access::read_only, 0));
    TRY(check(chdir("root"), "enter the new root"));
    TRY(check(syscall(SYS_pivot_root, ".", "."), "change to the new root"));
    TRY(check(umount2(".", MNT_DETACH), "detach the host's file systems"));
    TRY(check(chdir("/"), "enter the new root"));
    return missed;
}

}  // namespace berm::confine
