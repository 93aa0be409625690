#include "base/data_disk.hpp"

#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/statfs.h>
#endif

#include "base/files.hpp"

namespace berm {
namespace {

// Not in /var/tmp, whose old files systemd removes.
Path local_data_folder() {
    return fmt::format("/var/lib/berm/{}", geteuid());
}

}  // namespace

std::optional<WeakDisk> weak_disk_of([[maybe_unused]] const Path& path) {
#ifdef __linux__
    struct statfs disk{};
    if (statfs(path.c_str(), &disk) != 0)
        return errno == ENOENT && path != Path("/") && path.is_absolute() ? weak_disk_of(path.parent()) : std::nullopt;
    if (disk.f_type == NFS_SUPER_MAGIC) return WeakDisk::nfs;
    return disk.f_type == ECRYPTFS_SUPER_MAGIC ? std::optional(WeakDisk::ecryptfs) : std::nullopt;
#else
    return std::nullopt;  // only a sandbox asks more of a disk
#endif
}

Path preferring_local_disk(const Path& usual) {
    const auto local = local_data_folder();
    return is_folder(local) && weak_disk_of(usual) ? local : usual;
}

std::string advice_on(WeakDisk disk) {
    const bool is_nfs = disk == WeakDisk::nfs;
    return fmt::format(
        "berm's data is on {}. {} berm a folder on a local disk{} with `sudo install -d -o {} "
        "-m 700 {}`, or name one in BERM_DATA_DIR",
        is_nfs ? "NFS" : "eCryptfs", is_nfs ? "Merge your tasks, then give" : "Give",
        is_nfs ? "" : ", outside your home's encryption,", geteuid(), local_data_folder());
}

}  // namespace berm
