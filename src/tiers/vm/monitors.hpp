#pragma once

// The arguments that describe one machine to each virtual machine monitor. Nothing here touches the system.

#include <array>

#include "boundary/plan.hpp"
#include "tiers/isolation.hpp"
#include "tiers/vm/architecture.hpp"

namespace berm::vm {

// In the order of preference.
enum class Monitor : std::uint8_t { firecracker, cloud_hypervisor, qemu_microvm, qemu_full };

struct MonitorFacts {
    Monitor monitor;
    const char* name;
    const char* program;
    Isolation tier;

    // Only QEMU has shares, a serial stream and emulation.
    [[nodiscard]] bool is_qemu() const { return monitor >= Monitor::qemu_microvm; }
};
constexpr const char* qemu_program = on_host("qemu-system-x86_64", "qemu-system-aarch64");
inline constexpr std::array monitors{
    MonitorFacts{Monitor::firecracker, "firecracker", "firecracker", Isolation::microvm},
    MonitorFacts{Monitor::cloud_hypervisor, "cloud-hypervisor", "cloud-hypervisor", Isolation::microvm},
    MonitorFacts{Monitor::qemu_microvm, "qemu-microvm", qemu_program, Isolation::microvm},
    MonitorFacts{Monitor::qemu_full, on_host("qemu-q35", "qemu-virt"), qemu_program, Isolation::vm}};

constexpr const MonitorFacts& facts_of(Monitor monitor) {
    return monitors.at(static_cast<std::size_t>(monitor));
}

// Where a monitor finds things, in its own sandbox.
namespace in_monitor {
constexpr const char* kernel = "/vm/kernel";
constexpr const char* initramfs = "/vm/initramfs";
constexpr const char* disk = "/vm/disk";
constexpr const char* configuration = "/vm/machine.json";
constexpr const char* saved_state = "/vm/state";
constexpr const char* share = "/share";
}  // namespace in_monitor

// Only QEMU saves and restores. It takes the commands to save, or reads the saved state, at descriptor 4.
enum class Begins : std::uint8_t { by_booting, by_booting_to_be_saved, from_saved_state };

struct Hardware {
    std::uint32_t cores = 1;
    Bytes memory;
    std::optional<Bytes> io_per_second;
    bool has_share = false;
    std::vector<Path> images;
    bool is_emulated = false;
    std::uint64_t kilohertz = 0;  // of an emulated x86-64's clock
    Architecture architecture = own_architecture;
};

struct MonitorCall {
    Strings arguments;  // after the program
    std::string configuration;
    std::string socket;  // the one that the monitor dials when the guest opens its vsock
    Strings drivers;     // the groups of kernel modules that its devices need
};
MonitorCall call_for(Monitor monitor, const Hardware& hardware, Begins begins = Begins::by_booting);

}  // namespace berm::vm
