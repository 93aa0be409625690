#include "helpers/guest/machine/devices.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
// This one needs those above.
#include <linux/vm_sockets.h>

#include <thread>

#include "base/files.hpp"
#include "base/process.hpp"
#include "protocol/machine_messages.hpp"

namespace berm::guest {
namespace {

// Drivers find their devices in the background. The host ends a machine that waits too long.
Strings await_devices(std::string_view prefix, std::size_t count) {
    while (true) {
        auto names = names_in("/dev");
        std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
        if (names.size() >= count) return names;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

Result<> mount_at(const Path& target, const Path& source, const char* type, unsigned long flags, const char* options) {
    TRY(make_folders(target));
    return check(mount(source.c_str(), target.c_str(), type, flags, options), fmt::format("mount {} at", type),
                 target.str());
}

}  // namespace

Result<> load_modules(const Fd& folder) {
    auto names = TRY(list_folder(folder));
    std::ranges::sort(names);
    for (const auto& name : names) {
        const auto module = TRY(open_beneath(folder, name, O_RDONLY));
        TRY(check(syscall(SYS_finit_module, module.get(), "", 0), "load the module", name));
        unlinkat(folder.get(), name.c_str(), 0);
    }
    return {};
}

Result<Fd> open_stream() {
    while (environment_variable("BERM_STREAM") != "vsock") {
        // The port has its name a moment before it can be opened.
        auto port = open_file(Path("/dev") / await_devices("vport", 1).front(), O_RDWR);
        if (port || port.error().code != ENXIO) return port;
    }
    auto stream = TRY(own(socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a vsock"));
    const sockaddr_vm host{
        .svm_family = AF_VSOCK, .svm_port = protocol::machine_vsock_port, .svm_cid = VMADDR_CID_HOST};
    TRY(check(connect(stream.get(), reinterpret_cast<const sockaddr*>(&host), sizeof host), "reach the host"));
    return stream;
}

Result<> mount_share() {
    return mount_at(protocol::machine_share, "host", "9p", MS_RDONLY, "version=9p2000.L,cache=loose,msize=512000");
}

Result<> mount_drives(std::size_t images) {
    const Path share = protocol::machine_share;
    TRY(make_folders(share));
    // Monitors differ in the order of their drives.
    for (const auto& name : await_devices("vd", images + 1)) {
        const auto device = Path("/dev") / name;
        if (trim(contents_of(Path("/sys/block") / name / "ro")) == "0") {
            TRY(mount_at(protocol::machine_disk, device, "ext4", MS_NOATIME,
                         "noinit_itable,commit=1,errors=remount-ro,data_err=abort"));
            continue;
        }
        const auto image = Path("/images") / name;
        TRY(mount_at(image, device, "erofs", MS_RDONLY, ""));
        for (const auto& volume : names_in(image))
            TRY(check(symlink((image / volume).c_str(), (share / volume).c_str()), "link", volume));
    }
    return {};
}

}  // namespace berm::guest
