#include "tiers/vm/machine.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/tree.hpp"
#include "tiers/vm/kernel.hpp"
#include "tiers/vm/kernel_formats.hpp"
#include "tiers/vm/saved_state.hpp"

namespace berm::vm {
namespace {

using namespace confine;

constexpr const char* seed_in_sandbox = "/vm/seed";

std::uint64_t cycles_so_far() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

// An emulated processor counts the host's cycles.
std::uint64_t measure_kilohertz() {
    struct Reading {
        std::uint64_t cycles = 0;
        Clock::time_point time;
    };
    // A reading that the scheduler interrupted would set the machine's clock wrong for good.
    const auto read = [] {
        while (true) {
            const Reading reading{.time = Clock::now()};
            const auto cycles = cycles_so_far();
            if (Clock::now() - reading.time < std::chrono::microseconds(5)) return Reading{cycles, reading.time};
        }
    };
    const auto first = read();
    usleep(5000);
    const auto second = read();
    return (second.cycles - first.cycles) * 1'000'000 / std::chrono::nanoseconds(second.time - first.time).count();
}

// The guest is added at each start, so that an upgrade of berm needs no new set-up.
Result<std::string> initramfs_for(const MachineSetup& setup, const Strings& drivers) {
    std::string archive;
    archive.reserve(mebibytes(16).count);
    for (const auto& group : drivers) archive += TRY(read_file(setup.drivers(group)));
    const auto guest = TRY(read_file(TRY(find_own_program("berm-guest"))));
    archive += cpio_member(Path(protocol::machine_init).name(), S_IFREG | 0755, guest);
    archive += cpio_member("TRAILER!!!", 0);
    return archive;
}

Result<> add_kvm(confine::Root& root, const Path& state) {
    TRY(check_kvm());
    // Root's sandboxes run as nobody, to whom the device is closed. They own what is in their state.
    const auto device = geteuid() == 0 ? state / "kvm" : Path(kvm_device);
    if (!exists(device))
        TRY(check(mknod(device.c_str(), S_IFCHR | 0600, status_of(kvm_device).value_or(FileStatus{}).st_rdev), "make",
                  device.str()));
    root.mounts.push_back({kvm_device, Bind{device, Access::device}});
    return {};
}

Result<confine::Root> monitor_root(const MachineSpec& spec, const MonitorCall& call, const Hardware& hardware,
                                   const Path& saved_state) {
    auto root = spec.share.value_or(confine::Root{});
    if (saved_state.empty()) {
        root.add({.mounts = {{in_monitor::kernel, Bind{spec.setup.kernel()}}}, .impersonal = {spec.setup.kernel()}});
        root.mounts.push_back({in_monitor::initramfs, File{TRY(initramfs_for(spec.setup, call.drivers))}});
    } else {
        root.add({.mounts = {{in_monitor::saved_state, Bind{saved_state}}}, .personal = {saved_state.parent()}});
    }
    root.add({.mounts = {{in_monitor::configuration, File{call.configuration}},
                         {in_monitor::disk, Bind{spec.state.disk(), Access::writable}}},
              .personal = {spec.state.folder},
              .readable = {"/vm"},
              .writable = {in_monitor::disk}});
    if (!spec.seed.empty()) root.mounts.push_back({seed_in_sandbox, Bind{spec.seed}});
    if (!spec.seed.empty() && !spec.state.folder.contains(spec.seed)) root.personal.push_back(spec.seed);
    for (std::size_t index = 0; index < spec.images.size(); ++index)
        root.add({.mounts = {{hardware.images[index], Bind{spec.images[index]}}},
                  .personal = {spec.images[index].parent()}});
    if (!spec.monitor.emulated) TRY(add_kvm(root, spec.state.folder));
    return root;
}

Result<> format_disk(ProgramSandbox& sandbox) {
    const auto program = find_program("mke2fs", system_search_path);
    if (!program) return fail("a machine's disk needs `mke2fs`. Install e2fsprogs");
    // Every feature is named, whatever the host's defaults. Nothing is zeroed, so the file stays sparse.
    constexpr const char* features =
        "none,has_journal,extent,huge_file,large_file,flex_bg,uninit_bg,64bit,dir_index,dir_nlink,"
        "filetype,ext_attr,extra_isize,sparse_super,sparse_super2";
    const auto made = sandbox.run({program->str(), "-q", "-F", "-b4096", "-I256", "-i16384", "-m0", "-O", features,
                                   "-E", "lazy_itable_init=1,lazy_journal_init=1,nodiscard,num_backup_sb=0", "-d",
                                   seed_in_sandbox, in_monitor::disk});
    return made ? made
                : fail("cannot make the machine's disk: {}. Raise --disk, or free some space", made.error().message);
}

Duration time_until(Clock::time_point due) {
    return std::max(Duration(1), std::chrono::ceil<Duration>(due - Clock::now()));
}

Hardware hardware_of(const MachineSpec& spec) {
    const auto& limits = spec.limits;
    Hardware hardware{cores_for(limits), limits.memory, limits.io_per_second, spec.share.has_value()};
    while (hardware.images.size() < spec.images.size())
        hardware.images.emplace_back(fmt::format("/vm/image{}", hardware.images.size()));
    hardware.is_emulated = spec.monitor.emulated;
    return hardware;
}

}  // namespace

Result<> MachineState::await_rest() const {
    return confine::Box::end_recorded(identity(), protocol::machine_grace);
}

std::uint32_t cores_for(const Limits& limits) {
    cpu_set_t usable;
    const std::uint32_t all = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
    return limits.cpus ? std::min(all, (static_cast<std::uint32_t>(*limits.cpus) + 999) / 1000) : all;
}

Result<Duration> patience_for(const Proof& monitor) {
    const auto given = environment_variable("BERM_VM_PATIENCE");
    if (given.empty()) return std::chrono::seconds(monitor.emulated ? 180 : 30);
    const auto parsed = parse_duration(given);
    return parsed ? parsed : fail("BERM_VM_PATIENCE: {}", parsed.error().message);
}

Result<std::unique_ptr<Machine>> Machine::start(const MachineSpec& spec) {
    const auto patience = TRY(patience_for(spec.monitor));
    auto time_to_boot = Duration::max();
    const auto save_to = [&](const Path& file) -> Result<> {
        time_to_boot = TRY(save(spec, file, patience));
        return {};
    };
    const auto saved = spec.data.empty()
                           ? std::nullopt
                           : ensure_saved_state(spec.data, spec.setup, spec.monitor, hardware_of(spec), save_to);
    if (!saved) return boot(spec, patience);
    auto machine = std::make_unique<Machine>(patience);
    const auto call = TRY(machine->prepare(spec, Begins::from_saved_state, saved->file));
    if (machine->start_guest(spec, call, patience / 4)) {
        // A state grows with the machine's memory, so with KVM a large machine may boot sooner.
        if (machine->time_to_wake_ > time_to_boot) saved->give_up();
        return machine;
    }
    machine.reset();
    machine = TRY(boot(spec, patience));
    saved->give_up();
    return machine;
}

Result<std::unique_ptr<Machine>> Machine::boot(const MachineSpec& spec, Duration patience) {
    const auto attempt = [&](Duration time_allowed) -> Result<std::unique_ptr<Machine>> {
        auto machine = std::make_unique<Machine>(patience);
        TRY(machine->start_guest(spec, TRY(machine->prepare(spec, Begins::by_booting, {})), time_allowed));
        return machine;
    };
    // An emulated boot fails now and then: QEMU crashes, or the host stalls just as the kernel measures its timer, and
    // the kernel never wakes. Nothing of the task's has run by then.
    if (!spec.monitor.emulated) return attempt(patience);
    auto machine = attempt(patience / 4);
    return machine ? std::move(machine) : attempt(patience);
}

// The machine that is saved has the hardware of `spec`, and none of its files.
Result<Duration> Machine::save(const MachineSpec& spec, const Path& file, Duration patience) {
    const auto scratch = TRY(ScratchFolder::make_in(spec.data / "scratch"));
    const MachineState state{scratch.path()};
    const auto blank_image = scratch.path() / "image";
    for (const auto& drive : {state.disk(), blank_image}) TRY(write_file(drive, std::string(4096, '\0')));
    const confine::Root empty_share{.mounts = {{in_monitor::share, Folder{}}}, .readable = {in_monitor::share}};
    Machine machine(patience);
    const auto call = TRY(machine.prepare({.setup = spec.setup,
                                           .monitor = spec.monitor,
                                           .state = state,
                                           .limits = {.cpus = spec.limits.cpus, .memory = spec.limits.memory},
                                           .user = spec.user,
                                           .concealed = spec.concealed,
                                           .share = spec.share ? std::optional(empty_share) : std::nullopt,
                                           .images = std::vector(spec.images.size(), blank_image)},
                                          Begins::by_booting_to_be_saved, {}));
    auto saved = machine.await_first_process(call, patience / 4);
    const auto control = saved ? machine.sandbox_->take_socket(patience) : Failure(saved.error());
    saved = control ? write_state(*control, file, patience / 4) : Failure(control.error());
    machine.is_running_ = false;  // it has nothing to write, so it is killed with its sandbox
    TRY(std::move(saved));
    return machine.time_to_wake_;
}

Result<MonitorCall> Machine::prepare(const MachineSpec& spec, Begins begins, const Path& saved_state) {
    begins_ = begins;
    const auto& limits = spec.limits;
    const bool makes_disk = !spec.seed.empty();
    name_ = facts_of(spec.monitor.monitor).name;
    disk_lock_ = TRY(open_file(spec.state.disk(), makes_disk ? O_RDWR | O_CREAT | O_TRUNC : O_RDWR));
    TRY(check(TEMP_FAILURE_RETRY(flock(disk_lock_.get(), LOCK_EX)), "lock", spec.state.disk().str()));
    TRY(spec.state.await_rest());
    if (makes_disk)
        TRY(check(ftruncate(disk_lock_.get(), static_cast<off_t>(limits.disk.count / 4096 * 4096)), "make",
                  spec.state.disk().str()));

    // The machine's own size is its limit. The control group is for a monitor that the guest has taken over.
    // The machines of one process, a task's and its services', are in the same group.
    static const auto all_machines = std::make_shared<char>();
    membership_ = all_machines;
    const Bytes memory{(limits.memory.count + gibibytes(1).count) * (all_machines.use_count() - 1)};
    cgroup_ = std::make_unique<Cgroup>(Limits{.cpus = limits.cpus, .memory = memory}, spec.state.folder);
    if (limits.cpus && static_cast<std::uint32_t>(*limits.cpus) % 1000 != 0 && !cgroup_->holds(Resource::cpu))
        return fail(
            "a fraction of a core cannot be enforced here: it needs a control group with the cpu controller. Give "
            "--cpus a whole number");
    auto hardware = hardware_of(spec);
    if (hardware.is_emulated && own_architecture == Architecture::x86_64 && !was_restored())
        hardware.kilohertz = measure_kilohertz();
    auto call = call_for(spec.monitor.monitor, hardware, begins);
    auto root = TRY(monitor_root(spec, call, hardware, saved_state));
    call.arguments.insert(call.arguments.begin(), confine::show_program(root, spec.monitor.program).str());
    sandbox_ = std::make_unique<ProgramSandbox>(TRY(ProgramSandbox::open(
        {root,
         spec.user,
         spec.concealed,
         cgroup_.get(),
         spec.state.identity(),
         {static_cast<std::uint64_t>(status_of(spec.state.disk()).value_or(FileStatus{}).st_size)},
         spec.has_peers && limits.cpus && !cgroup_->holds(Resource::cpu) ? cores_for(limits) : 0})));
    if (makes_disk) TRY(format_disk(*sandbox_));

    return call;
}

Result<> Machine::await_first_process(const MonitorCall& call, Duration time_allowed) {
    is_running_ = true;
    const protocol::RunProgram monitor{call.arguments, true, call.socket, begins_ == Begins::by_booting_to_be_saved,
                                       was_restored() ? in_monitor::saved_state : ""};
    const auto began = Clock::now();
    guest_ = std::make_unique<protocol::GuestLink>(TRY(sandbox_->start_monitor(monitor, time_allowed)));
    if (was_restored()) protocol::BootLink(guest_->stream()).send(protocol::Ready{});
    TRY(guest_->expect_hello(time_until(began + time_allowed)));
    time_to_wake_ = std::chrono::ceil<Duration>(Clock::now() - began);
    return sandbox_->has_inner_filter() ? Result<>{} : fail("the monitor has no system call filter of its own");
}

Result<> Machine::start_guest(const MachineSpec& spec, const MonitorCall& call, Duration time_allowed) {
    const auto due = Clock::now() + time_allowed;
    const auto greet = [&]() -> Result<> {
        TRY(await_first_process(call, time_allowed));
        auto boot = spec.boot;
        boot.has_share = spec.share.has_value();
        boot.images = static_cast<std::uint32_t>(spec.images.size());
        boot.entropy.resize(32);
        TRY(check(getrandom(boot.entropy.data(), boot.entropy.size(), 0), "draw random bytes"));
        boot.nanoseconds = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
        protocol::BootLink(guest_->stream()).send(boot);
        return guest_->expect_hello(time_until(due));
    };
    const auto greeted = greet();
    return greeted ? greeted : Failure(explain(greeted.error()));
}

Result<protocol::Ready> Machine::await_ready() {
    auto ready = guest_->expect<protocol::Ready>(patience_);
    is_ready_ = ready.has_value();
    return ready ? ready : Failure(explain(ready.error()));
}

Error Machine::explain(const Error& error) {
    if (!std::exchange(is_running_, false)) return error;
    // A guest that still runs sees its stream close, and may have work to write.
    if (guest_) guest_->close(error);
    const bool has_ended = error.code == EPIPE;
    const auto ended = sandbox_->await_end(
        has_ended || (is_ready_ && error.code != ETIMEDOUT) ? protocol::machine_grace : std::chrono::seconds(2));
    auto cause = fmt::format("the machine ({}) broke the protocol: {}", name_, error.message);
    if (error.code == ETIMEDOUT)
        cause = fmt::format("the machine ({}) gave no answer for {}", name_, describe(patience_));
    if (has_ended)
        cause = fmt::format(
            "the machine stopped, and {} {}", name_,
            ended.status == exit_status::killed ? "was killed" : fmt::format("ended with status {}", ended.status));
    const auto console = last_lines(ended.last_output);
    return {fmt::format("{}. Its console {}", cause, console.empty() ? "is empty" : "ends: " + console), error.code};
}

Result<> Machine::shut_down() {
    if (guest_) guest_->close({"the machine is ending"});
    if (!std::exchange(is_running_, false)) return {};
    const auto ended = sandbox_->await_end(std::max<Duration>(patience_, protocol::machine_grace));
    if (ended.status == 0) return {};
    return fail("the machine did not end in good order ({} gave status {})", name_, ended.status);
}

Machine::~Machine() {
    best_effort(shut_down());
}

}  // namespace berm::vm
