// `berm vm setup`, which proves each monitor with a boot, and what `berm doctor` says of those proofs.

#include <unistd.h>

#include "base/console.hpp"
#include "base/tree.hpp"
#include "boundary/git/git.hpp"
#include "boundary/import/layer_reader.hpp"
#include "tiers/vm/images.hpp"
#include "tiers/vm/kernel.hpp"
#include "tiers/vm/machine.hpp"
#include "tiers/vm/monitor_builds.hpp"
#include "tiers/vm/vm.hpp"

namespace berm::vm {
namespace {

constexpr std::string_view files_prefix = "kit-";

constexpr OptionSpec kernel_option{"kernel", Takes::path, "FILE",
                                   "A vmlinuz, vmlinux or .deb (default: this machine's, or apt's download)"};
constexpr OptionSpec modules_option{"modules", Takes::path, "DIR",
                                    "Its modules (default: the package's, or /lib/modules/VERSION)"};

struct Trial {
    Duration took{};  // until the guest was ready
    Bytes memory;     // of the idle machine and its monitor
    bool was_restored = false;
};

enum class SavedMachines : std::uint8_t { unused, used };

// The machine must hand back a file of the host's, which proves its stream, its disk and its share or image.
Result<Trial> try_machine(const MachineSetup& setup, const Proof& monitor, const Path& data, SavedMachines saved) {
    TRY(check_filter(monitor.monitor, monitor.program));
    TRY(check_release(monitor.monitor, monitor.program));
    const auto scratch = TRY(ScratchFolder::make_in(data / "scratch"));
    const MachineState state{scratch.path()};
    TRY(make_folders(state.seed().folder));
    const Identity user{.uid = 1000, .gid = 1000};
    const auto& volume = Volume::copies;
    const std::string greeting = "from the host";
    Layout layout;
    layout.volumes[volume] = {{Path(in_monitor::share) / name_of(volume) / "proof", confine::File{greeting}}};
    MachineSpec spec{.setup = setup,
                     .monitor = monitor,
                     .state = state,
                     .limits = {.memory = mebibytes(256), .disk = mebibytes(16)},
                     .user = user,
                     .seed = state.seed().folder,
                     .boot = {.role = protocol::Boot::Role::exporter,
                              .mounts = export_mounts(Path(protocol::machine_share) / name_of(volume)),
                              .uid = user.uid,
                              .gid = user.gid},
                     .data = saved == SavedMachines::used ? data : Path()};
    if (monitor.has_share) {
        spec.share = layout.showing({});
    } else {
        TRY(make_image(layout, volume, user, spec.images.emplace_back(scratch.path() / "image")));
    }
    const auto began = Clock::now();
    const auto machine = TRY(Machine::start(spec));
    TRY(machine->await_ready());
    const Trial trial{std::chrono::ceil<Duration>(Clock::now() - began), machine->private_memory(),
                      machine->was_restored()};
    protocol::ExportLink exporter(machine->guest().stream());
    TRY(LayerReader(exporter).fetch({{"proof", protocol::EntryKind::file, greeting.size()}}, {},
                                    scratch.path() / "read"));
    if (contents_of(scratch.path() / "read/proof") != greeting)
        return fail("the machine booted, but cannot read the host's files");
    return trial;
}

Result<Duration> time_boot(const MachineSetup& setup, const Proof& monitor, const Path& data) {
    return TRY(try_machine(setup, monitor, data, SavedMachines::unused)).took;
}

// This host's own figures, for the monitor that a microVM would get. The first start may have to save a machine.
Result<Diagnosis> measure_start(const MachineSetup& setup, const Proof& monitor, const Path& data) {
    auto trial = TRY(try_machine(setup, monitor, data, SavedMachines::used));
    if (trial.was_restored) trial = TRY(try_machine(setup, monitor, data, SavedMachines::used));
    return Diagnosis{
        "vm start", Diagnosis::Status::ok,
        fmt::format("{} {} a machine of 256M in {} {}. Idle, that takes {} of memory", facts_of(monitor.monitor).name,
                    trial.was_restored ? "restored" : "booted", describe(trial.took),
                    monitor.emulated ? "under emulation" : "with KVM", trial.memory)};
}

Proof prove(const MachineSetup& setup, const MonitorFacts& monitor, const Path& program, const Path& data) {
    Proof proof{monitor.monitor, program, monitor.is_qemu() && is_emulation_allowed(), monitor.is_qemu()};
    say(fmt::format("booting it on {}", monitor.name));
    auto took = time_boot(setup, proof, data);
    if (!took && proof.has_share && mentions(took.error().message, "mount 9p")) {
        proof.has_share = false;
        took = time_boot(setup, proof, data);
    }
    // One bad moment of the host's must not cost the tier until the next set-up.
    for (int left = proof.emulated ? 2 : 0; left > 0 && !took; --left) {
        say(fmt::format("trying again: {}", took.error().message));
        sleep(2);
        took = time_boot(setup, proof, data);
    }
    proof.boot = took.value_or(Duration{});
    if (!took) proof.failure = took.error().message;
    if (!took && took.error().code == ETIMEDOUT && !proof.emulated)
        proof.failure += ". /dev/kvm opens, but may not work, as within some virtual machines";
    return proof;
}

std::optional<Path> find_monitor(const MonitorFacts& monitor, std::string_view search_path) {
    const auto found = find_program(monitor.program, search_path);
    return found ? std::optional(real_path(*found).value_or(*found)) : std::nullopt;
}

// As in "booted in 310ms with KVM".
std::string describe_proof(const Proof& proof) {
    if (!proof.failure.empty()) return "did not boot: " + proof.failure;
    return fmt::format("booted in {} {}", describe(proof.boot),
                       proof.emulated ? "under software emulation, which is no security boundary" : "with KVM");
}

// Prepares a kernel, and boots it on each installed monitor. The new set-up replaces the last only if a monitor boots.
Result<MachineSetup> set_up(const KernelSource& source, const Path& data, std::string_view search_path) {
    if (std::ranges::none_of(
            monitors, [&](const MonitorFacts& monitor) { return find_monitor(monitor, search_path).has_value(); }))
        return fail("no monitor is installed. Install QEMU (the package {}), Firecracker or Cloud Hypervisor",
                    on_host("qemu-system-x86", "qemu-system-arm"));
    // Other users may share a set-up that root has made.
    umask(022);
    const auto folder = setup_folder(data);
    TRY(make_folders(folder));
    ScratchFolder::remove_stale(folder / "drafts");
    ScratchFolder::remove_stale(data / "scratch");
    const auto draft = TRY(ScratchFolder::make_in(folder / "drafts"));
    MachineSetup setup{draft.path() / "kit"};
    TRY(make_folders(setup.files));
    TRY(install_kernel(source, setup, draft.path()));
    for (const auto& monitor : monitors) {
        const auto program = find_monitor(monitor, search_path);
        if (!program) continue;
        say(fmt::format("{} {}", monitor.name,
                        describe_proof(setup.proofs.emplace_back(prove(setup, monitor, *program, data)))));
    }
    if (std::ranges::none_of(setup.proofs, [](const Proof& proof) { return proof.failure.empty(); }))
        return refuse("no machine booted, so nothing was set up or changed");

    const auto earlier = load_setup(folder);
    const auto files = folder / fmt::format("{}{}", files_prefix, draft.path().name());
    TRY(move_tree(std::exchange(setup.files, files), files));
    TRY(save_setup(setup));
    if (earlier && earlier->files.parent() == folder && earlier->files.name().starts_with(files_prefix))
        best_effort(remove_tree(earlier->files));
    return setup;
}

Result<int> set_up_machines(const Arguments& arguments) {
    if (arguments.operand != "setup")
        return fail("`berm vm` has no '{}'. Usage: berm vm setup [OPTIONS]", arguments.operand);
    const auto host = TRY(Host::find());
    TRY(host.make_data_folder());
    const auto* otherwise =
        has_proved_hardware(host.data).value_or(false) ? "is LOWERED from the microvm to native" : "stays native";
    const auto files = arguments.options.all(kernel_option);
    const auto setup = TRY(
        set_up({{files.begin(), files.end()}, arguments.options.last(modules_option)}, host.data, safe_search_path()));
    if (arguments.options.has(json_option)) print(setup_as_json(setup));
    Strings ready;
    for (const auto tier : {Isolation::microvm, Isolation::vm}) {
        if (setup.monitor_for(tier, true)) ready.push_back(fmt::format("`--isolation {}`", name_of(tier)));
    }
    say(fmt::format("set up in {}, for {}. `auto` {}", host.abbreviated(setup.files.parent()), join(ready, " and "),
                    TRY(has_proved_hardware(host.data)) ? "now takes the microvm" : otherwise));
    return 0;
}

}  // namespace

Command setup_command() {
    return {.name = "vm",
            .summary = "`vm setup` prepares a kernel for the virtual machine tiers, and proves it with a boot",
            .run = set_up_machines,
            .options = {kernel_option, modules_option, json_option},
            .operand = "setup",
            .has_project = false};
}

Diagnoses examine_machines(const Host& host) {
    using Status = Diagnosis::Status;
    const auto setup = load_setup(setup_folder(host.data));
    Diagnoses found;
    if (setup) {
        found.push_back({"vm kernel", Status::ok, setup->kernel_version});
    } else {
        found.push_back(
            {"vm kernel", setup.error().code == ENOENT ? Status::warning : Status::failed, setup.error().message});
    }
    const auto search_path = safe_search_path();
    const auto proofs = setup.value_or(MachineSetup{}).proofs;
    for (const auto& monitor : monitors) {
        const auto proof = std::ranges::find(proofs, monitor.monitor, &Proof::monitor);
        const bool has_booted = proof != proofs.end() && proof->failure.empty();
        if (const auto usable = has_booted ? check_filter(proof->monitor, proof->program) : Result<>{}; !usable) {
            found.push_back({monitor.name, Status::warning, "not used: " + usable.error().message});
        } else if (proof != proofs.end()) {
            found.push_back({monitor.name, has_booted && !proof->emulated ? Status::ok : Status::warning,
                             "at set-up, it " + describe_proof(*proof)});
        } else if (find_monitor(monitor, search_path)) {
            found.push_back({monitor.name, Status::warning,
                             "installed, but never run here, so it is not used. `berm vm setup` tries it"});
        } else if (!monitor.is_qemu()) {
            found.push_back({monitor.name, Status::ok, "not installed, and never run here"});
        }
    }
    const auto monitor = setup ? setup->monitor_for(Isolation::microvm, is_emulation_allowed()) : fail("no set-up");
    if (!monitor || !host.make_data_folder()) return found;
    const auto measured = measure_start(*setup, *monitor, host.data);
    found.push_back(measured ? *measured : Diagnosis{"vm start", Status::failed, measured.error().message});
    return found;
}

}  // namespace berm::vm
