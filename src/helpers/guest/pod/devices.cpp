#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "helpers/guest/pod/pod.hpp"

namespace berm::guest {
namespace {

Result<ifreq> flags_of(const Fd& control, std::string_view name) {
    ifreq device{};
    name.copy(device.ifr_name, sizeof device.ifr_name - 1);
    TRY(check(ioctl(control.get(), SIOCGIFFLAGS, &device), "examine the network device", name));
    return device;
}

Result<Fd> control_socket() {
    return own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket");
}

}  // namespace

Result<Strings> live_devices() {
    const auto control = TRY(control_socket());
    const std::unique_ptr<struct if_nameindex, decltype(&if_freenameindex)> devices(if_nameindex(), if_freenameindex);
    if (!devices) return system_failure("list the network devices");
    Strings live;
    for (const auto* device = devices.get(); device->if_name != nullptr; ++device) {
        const auto flags = TRY(flags_of(control, device->if_name)).ifr_flags;
        if ((flags & IFF_UP) != 0 && (flags & IFF_LOOPBACK) == 0) live.emplace_back(device->if_name);
    }
    return live;
}

Result<> stop_devices() {
    const auto control = TRY(control_socket());
    for (const auto& name : TRY(live_devices())) {
        auto device = TRY(flags_of(control, name));
        device.ifr_flags = static_cast<short>(device.ifr_flags & ~IFF_UP);
        TRY(check(ioctl(control.get(), SIOCSIFFLAGS, &device), "stop the network device", name));
    }
    return {};
}

}  // namespace berm::guest
