#include "tiers/vm/monitors.hpp"

#include "base/json.hpp"
#include "protocol/machine_messages.hpp"

namespace berm::vm {
namespace {

constexpr const char* vsock_socket = "/run/vsock";
constexpr int guest_context = 3;
constexpr int milliseconds_a_second = 1000;

// The guest reads the BERM_ words from its environment.
std::string kernel_line(std::string_view more) {
    return fmt::format("console=ttyS0 quiet cryptomgr.notests rcupdate.rcu_expedited=1 audit=0 oops=panic rdinit={} {}",
                       protocol::machine_init, more);
}

std::uint64_t megabytes_of(const Hardware& hardware) {
    return hardware.memory.count / mebibytes(1).count;
}

MonitorCall over_vsock(Strings arguments, const char* bus) {
    return {.arguments = std::move(arguments),
            .socket = fmt::format("{}_{}", vsock_socket, protocol::machine_vsock_port),
            .drivers = {bus, "vsock"}};
}

// Firecracker ends when the guest reboots through the keyboard controller, and not at power-off.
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
    call.configuration = json_line(object{
        {"boot-source", object{{"kernel_image_path", in_monitor::kernel},
                               {"initrd_path", in_monitor::initramfs},
                               {"boot_args", kernel_line("panic=-1 reboot=k pci=off i8042.noaux BERM_STREAM=vsock")}}},
        {"drives", drives},
        {"machine-config",
         object{{"vcpu_count", std::min(hardware.cores, most_cores)}, {"mem_size_mib", megabytes_of(hardware)}}},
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
                      "--cmdline",   kernel_line("panic=0 BERM_STREAM=vsock BERM_END=poweroff"),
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

MonitorCall qemu_call(const Hardware& hardware, bool is_full) {
    MonitorCall call{.arguments = {"-nodefaults", "-no-user-config", "-no-reboot"},
                     .drivers = {is_full ? "pci" : "mmio", "serial"}};
    const auto add = [&](const char* option, std::string value) { append(call.arguments, {option, std::move(value)}); };
    const auto* bus = is_full ? "pci" : "device";
    const auto clock = hardware.emulated_clock;
    add("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    add("-machine", is_full ? "q35,sata=off,smbus=off,vmport=off,smm=off" : "microvm,acpi=on,rtc=on");
    add("-accel", clock ? "tcg,tb-size=256" : "kvm");
    // Emulated, the kernel's string instructions are far slower than its loops. Real, the guest gets no nested
    // machines.
    add("-cpu", clock ? "max,la57=off,erms=off" : "host,vmx=off,svm=off");
    add("-smp", std::to_string(hardware.cores));
    add("-m", fmt::format("{}M", megabytes_of(hardware)));
    add("-display", "none");
    add("-serial", "stdio");
    add("-kernel", in_monitor::kernel);
    add("-initrd", in_monitor::initramfs);
    // Emulated, the kernel cannot measure its clock, and a busy host makes its timer look broken.
    add("-append",
        kernel_line("panic=-1 reboot=t") +
            (clock ? fmt::format(" tsc_early_khz={} tsc=reliable no_timer_check mitigations=off", *clock) : ""));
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

MonitorCall call_without_storage(Monitor monitor, const Hardware& hardware) {
    if (monitor == Monitor::firecracker) return firecracker_call(hardware);
    if (monitor == Monitor::cloud_hypervisor) return cloud_hypervisor_call(hardware);
    return qemu_call(hardware, monitor == Monitor::qemu_full);
}

}  // namespace

MonitorCall call_for(Monitor monitor, const Hardware& hardware) {
    auto call = call_without_storage(monitor, hardware);
    call.drivers.emplace_back("disk");
    if (hardware.has_share || !hardware.images.empty())
        append(call.drivers, {"overlay", hardware.has_share ? "share" : "images"});
    return call;
}

}  // namespace berm::vm
