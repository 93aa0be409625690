#include "tiers/vm/monitors.hpp"

#include "base/json.hpp"
#include "protocol/machine_messages.hpp"

namespace berm::vm {
namespace {

constexpr const char* vsock_socket = "/run/vsock";
constexpr int guest_context = 3;
constexpr int milliseconds_a_second = 1000;

bool is_arm(const Hardware& hardware) {
    return hardware.architecture == Architecture::arm64;
}

// On arm64, only Firecracker has the serial port of a PC.
const char* console_of(const Hardware& hardware) {
    return is_arm(hardware) ? "ttyAMA0" : "ttyS0";
}

// The guest reads the BERM_ words from its environment. No device needs the 64M of bounce buffers that a large machine
// would set aside.
std::string kernel_line(std::string_view console, std::string_view more) {
    return fmt::format(
        "console={} quiet cryptomgr.notests rcupdate.rcu_expedited=1 audit=0 swiotlb=noforce oops=panic rdinit={} {}",
        console, protocol::machine_init, more);
}

std::uint64_t megabytes_of(const Hardware& hardware) {
    return hardware.memory.count / mebibytes(1).count;
}

MonitorCall over_vsock(Strings arguments, const char* bus) {
    return {.arguments = std::move(arguments),
            .socket = fmt::format("{}_{}", vsock_socket, protocol::machine_vsock_port),
            .drivers = {bus, "vsock"}};
}

// On x86-64, Firecracker ends when the guest reboots through the keyboard controller, and not at power-off.
MonitorCall firecracker_call(const Hardware& hardware) {
    using boost::json::object;
    const auto drive = [](std::size_t number, const Path& path) {
        return object{{"drive_id", fmt::format("drive{}", number)},
                      {"path_on_host", path.str()},
                      {"is_root_device", false},
                      {"is_read_only", number != 0}};
    };
    auto disk = drive(0, in_monitor::disk);
    if (const auto rate = hardware.io_per_second)
        disk["rate_limiter"] =
            object{{"bandwidth", object{{"size", rate->count}, {"refill_time", milliseconds_a_second}}}};
    boost::json::array drives;
    drives.emplace_back(disk);
    for (const auto& image : hardware.images) drives.emplace_back(drive(drives.size(), image));
    constexpr std::uint32_t most_cores = 32;
    auto call = over_vsock({"--no-api", "--config-file", in_monitor::configuration}, "mmio");
    const auto line = kernel_line(
        "ttyS0", fmt::format("panic=-1 {}BERM_STREAM=vsock", is_arm(hardware) ? "" : "reboot=k pci=off i8042.noaux "));
    call.configuration =
        json_line(object{{"boot-source", object{{"kernel_image_path", in_monitor::kernel},
                                                {"initrd_path", in_monitor::initramfs},
                                                {"boot_args", line}}},
                         {"drives", drives},
                         {"machine-config", object{{"vcpu_count", std::min(hardware.cores, most_cores)},
                                                   {"mem_size_mib", megabytes_of(hardware)}}},
                         {"vsock", object{{"guest_cid", guest_context}, {"uds_path", vsock_socket}}}});
    return call;
}

// A reboot would start the guest again, so a panic halts. Left to guess a disk's type, Cloud Hypervisor would believe
// a header that the guest wrote.
MonitorCall cloud_hypervisor_call(const Hardware& hardware) {
    auto disk = fmt::format("path={},image_type=raw", in_monitor::disk);
    if (const auto rate = hardware.io_per_second)
        disk += fmt::format(",bw_size={},bw_refill_time={}", rate->count, milliseconds_a_second);
    Strings arguments{"--kernel",    in_monitor::kernel,
                      "--initramfs", in_monitor::initramfs,
                      "--cmdline",   kernel_line(console_of(hardware), "panic=0 BERM_STREAM=vsock BERM_END=poweroff"),
                      "--cpus",      fmt::format("boot={},nested=off", hardware.cores),
                      "--memory",    fmt::format("size={}M", megabytes_of(hardware)),
                      "--serial",    "tty",
                      "--console",   "off",
                      "--seccomp",   "true",
                      "--vsock",     fmt::format("cid={},socket={}", guest_context, vsock_socket),
                      "--disk",      disk};
    for (const auto& image : hardware.images)
        arguments.push_back(fmt::format("path={},image_type=raw,readonly=on", image));
    return over_vsock(arguments, "pci");
}

// What QEMU is told of its board, its processor and its kernel.
struct Board {
    const char* machine;
    const char* processor;
    std::string line;
};

Board x86_board(const Hardware& hardware, bool is_full) {
    const auto* machine = is_full ? "q35,sata=off,smbus=off,vmport=off,smm=off" : "microvm,acpi=on,rtc=on";
    // The guest gets no nested machines.
    if (!hardware.is_emulated) return {machine, "host,vmx=off,svm=off", "panic=-1 reboot=t"};
    // The kernel's string instructions are far slower than its loops. It cannot measure its clock, and a busy host
    // makes its timer look broken.
    return {machine, "max,la57=off,erms=off",
            fmt::format("panic=-1 reboot=t tsc_early_khz={} tsc=reliable no_timer_check mitigations=off",
                        hardware.kilohertz)};
}

// Both tiers have this board, and differ in the bus of their devices. Unless asked, it offers no nested machines.
Board arm_board(const Hardware& hardware) {
    constexpr const char* machine = "virt,gic-version=max";
    if (!hardware.is_emulated) return {machine, "host", "panic=-1"};
    // This model takes kernels of every page size, and lacks pointer authentication, which is slow to emulate.
    return {machine, "neoverse-n1", "panic=-1 mitigations=off"};
}

MonitorCall qemu_call(const Hardware& hardware, bool is_full, Begins begins) {
    MonitorCall call{.arguments = {"-nodefaults", "-no-user-config", "-no-reboot"},
                     .drivers = {is_full ? "pci" : "mmio", "serial"}};
    const auto add = [&](const char* option, std::string value) { append(call.arguments, {option, std::move(value)}); };
    const auto* bus = is_full ? "pci" : "device";
    const auto board = is_arm(hardware) ? arm_board(hardware) : x86_board(hardware, is_full);
    add("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    add("-machine", board.machine);
    add("-accel", hardware.is_emulated ? "tcg,tb-size=256" : "kvm");
    add("-cpu", board.processor);
    add("-smp", std::to_string(hardware.cores));
    add("-m", fmt::format("{}M", megabytes_of(hardware)));
    add("-display", "none");
    add("-serial", "stdio");
    if (begins == Begins::from_saved_state) {
        add("-incoming", "fd:4");
    } else {
        add("-kernel", in_monitor::kernel);
        add("-initrd", in_monitor::initramfs);
        add("-append",
            kernel_line(console_of(hardware), board.line + (begins == Begins::by_booting ? "" : " BERM_SAVED=1")));
    }
    if (begins == Begins::by_booting_to_be_saved) {
        add("-chardev", "socket,id=control,fd=4");
        add("-mon", "chardev=control,mode=control");
        // The machine is saved while it is stopped, and must run once it is restored.
        add("-global", "migration.store-global-state=off");
    }
    add("-chardev", "socket,id=stream,fd=3");
    add("-device", fmt::format("virtio-serial-{},max_ports=2", bus));
    add("-device", "virtserialport,chardev=stream");

    std::size_t drives = 0;
    const auto add_drive = [&](const Path& file, std::string_view options) {
        add("-drive", fmt::format("id=drive{},if=none,format=raw,file={},file.locking=off,{}", drives, file, options));
        add("-device", fmt::format("virtio-blk-{},drive=drive{}", bus, drives++));
    };
    const auto rate = hardware.io_per_second;
    add_drive(in_monitor::disk,
              "cache=unsafe,werror=report" + (rate ? fmt::format(",throttling.bps-total={}", rate->count) : ""));
    for (const auto& image : hardware.images) add_drive(image, "readonly=on");
    if (hardware.has_share) {
        add("-fsdev",
            fmt::format("local,id=host,path={},security_model=none,readonly=on,multidevs=remap", in_monitor::share));
        add("-device", fmt::format("virtio-9p-{},fsdev=host,mount_tag=host", bus));
    }
    return call;
}

MonitorCall call_without_storage(Monitor monitor, const Hardware& hardware, Begins begins) {
    if (monitor == Monitor::firecracker) return firecracker_call(hardware);
    if (monitor == Monitor::cloud_hypervisor) return cloud_hypervisor_call(hardware);
    return qemu_call(hardware, monitor == Monitor::qemu_full, begins);
}

}  // namespace

MonitorCall call_for(Monitor monitor, const Hardware& hardware, Begins begins) {
    auto call = call_without_storage(monitor, hardware, begins);
    call.drivers.emplace_back("disk");
    if (hardware.has_share || !hardware.images.empty())
        append(call.drivers, {"overlay", hardware.has_share ? "share" : "images"});
    return call;
}

}  // namespace berm::vm
