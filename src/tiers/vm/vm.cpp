#include "tiers/vm/vm.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/sockets.hpp"
#include "base/tree.hpp"
#include "boundary/import/layer_reader.hpp"
#include "boundary/sandbox/guest_settings.hpp"
#include "tiers/native/state_folder.hpp"
#include "tiers/vm/copy_out.hpp"
#include "tiers/vm/images.hpp"
#include "tiers/vm/monitor_builds.hpp"
#include "tiers/vm/sandbox.hpp"

namespace berm::vm {
namespace {

using protocol::Boot;

constexpr Bytes least_machine_memory = mebibytes(192);
constexpr Bytes least_machine_disk = mebibytes(16);

Result<> check_size(const Limits& limits, const Path& data) {
    if (const Bytes free{TRY(free_space(data))}; free < host_reserve)
        return fail("the disk that holds {} has {} free, and a machine needs {}. Free some space, or set BERM_DATA_DIR",
                    data, free, host_reserve);
    if (limits.memory < least_machine_memory)
        return fail("--memory: {} is too little for a machine and its kernel. Give {} or more", limits.memory,
                    least_machine_memory);
    if (limits.disk < least_machine_disk)
        return fail("--disk: {} is too little for a machine. Give {} or more", limits.disk, least_machine_disk);
    return {};
}

bool uses_share(const Proof& monitor) {
    return monitor.has_share && environment_variable("BERM_VM_FILES") != "images";
}

// The disk keeps times in whole seconds, and the seeds must stay newer than carried build output.
void round_times_up(const WorkspacePlan& workspace, const confine::State& seed) {
    const timespec next{std::time(nullptr) + 1, 0};
    const std::array times{next, next};
    for (const auto& file : workspace.seeds) utimensat(AT_FDCWD, (seed.changes() / file.path).c_str(), times.data(), 0);
}

Boot boot_for(const Plan& plan, const Layout& layout) {
    // Writing out what is unwritten at the end must take only seconds, at whatever rate is allowed.
    const auto unwritten = std::clamp(plan.limits.io_per_second.value_or(mebibytes(64)), Bytes{65536}, mebibytes(64));
    const auto mask = umask(0);
    umask(mask);
    // A fresh machine reads the disk where the task had root's power over this one, or where this one reads slowly.
    const bool exports = plan.keeps == Keeps::project && !plan.as_root && !plan.limits.io_per_second;
    return {.role = plan.as_root ? Boot::Role::root : Boot::Role::user,
            .mounts = layout.mounts,
            .uid = plan.user.uid,
            .gid = plan.user.gid,
            .umask = mask,
            .most_processes = plan.limits.pids,
            .most_unwritten = unwritten.count,
            .addresses = plan.local_addresses,
            .export_mark = exports ? random_hex(16) : "",
            .export_mounts = export_mounts(protocol::machine_disk)};
}

Features describe_machine(const Plan& plan, const MachineSetup& setup, const Proof& monitor, const Machine& machine) {
    const auto& limits = plan.limits;
    Features features{
        {"monitor", fmt::format("{}, in a native sandbox{}", facts_of(monitor.monitor).name,
                                has_known_filter(monitor.monitor, monitor.program) ? " and with its own seccomp" : "")},
        {"processor", monitor.emulated ? "not a boundary: emulated in software" : "KVM"},
        {"kernel", setup.kernel_version},
        {"machine", machine.was_restored() ? "restored from a saved state" : "booted"},
        {"devices", "no network device"},
        {"capabilities", plan.as_root ? "those of root that packages need" : "none"},
        {"seccomp", plan.user_namespaces ? "on, with user namespaces allowed" : "on"},
        {"host files", uses_share(monitor) ? "a read-only share" : "read-only images"},
        {"workspace", "overlay"},
        {"command rules", "at every exec"},
        {"memory", fmt::format("{} by the machine", limits.memory)},
        {"pids",
         fmt::format("{} by {}", limits.pids, plan.as_root ? "the machine's kernel, until root lifts that" : "rlimit")},
        {"disk", fmt::format("{} by the machine", limits.disk)},
        {"cpus", fmt::format("{} by the machine", cores_for(limits))}};
    if (limits.cpus && static_cast<std::uint32_t>(*limits.cpus) % 1000 != 0)
        features.back().second = fmt::format("{:g} by cgroup", static_cast<std::uint32_t>(*limits.cpus) / 1000.0);
    if (limits.io_per_second) features.emplace_back("io", fmt::format("{}/s by the monitor", *limits.io_per_second));
    return features;
}

// What a later command needs to read the disk, whatever its own environment says.
Result<> note_origin(const Plan& plan, const MachineState& state, const MachineSetup& setup, const Proof& monitor) {
    return write_file(state.origin(),
                      json_line(boost::json::object{{"data", to_json(plan.data.str())},
                                                    {"kit", to_json(setup.files.parent().str())},
                                                    {"emulated", monitor.emulated ? 1 : 0},
                                                    {"memory", plan.limits.memory.count},
                                                    {"cores", cores_for(plan.limits)},
                                                    {"concealed", to_json(names_of(confine::concealed_by(plan)))}}));
}

struct Origin {
    Path data;
    MachineSetup setup;
    Proof monitor;
    Bytes memory;
    Millicores cpus;
    std::vector<Path> concealed;
};

Result<Origin> origin_of(const MachineState& state, Isolation isolation) {
    const auto json = parse_json(TRY(read_file(state.origin()))).value_or(Json());
    const Path data = text_at(json, "/data");
    auto found = load_setup(text_at(json, "/kit"));
    const auto setup = TRY(found ? std::move(found) : load_setup(setup_folder(data)));
    Origin origin{data, setup,
                  TRY(setup.monitor_for(isolation, number_at(json, "/emulated") != 0 || is_emulation_allowed())),
                  Bytes{static_cast<std::uint64_t>(number_at(json, "/memory"))},
                  Millicores{1000 * std::max(static_cast<std::uint32_t>(number_at(json, "/cores")), 1U)}};
    for (const auto& path : array_at(json, "/concealed")) origin.concealed.emplace_back(text_of(path));
    return origin;
}

// The user who reads a task's files in a machine.
Identity reader() {
    return {.uid = 1000, .gid = 1000};
}

Boot boot_to_read(std::vector<protocol::GuestMount> mounts) {
    return {.role = Boot::Role::exporter, .mounts = std::move(mounts), .uid = reader().uid, .gid = reader().gid};
}

class MachineTier : public Tier {
public:
    explicit MachineTier(Isolation isolation) : isolation_(isolation) {}

    [[nodiscard]] Isolation isolation() const override { return isolation_; }

    // The two tiers share a kernel and a cache, so the microVM speaks for both.
    [[nodiscard]] std::vector<Command> commands() const override {
        return isolation_ == Isolation::microvm ? std::vector{setup_command()} : std::vector<Command>{};
    }
    [[nodiscard]] Diagnoses examine(const Host& host, const Settings& /*settings*/) const override {
        return isolation_ == Isolation::microvm ? examine_machines(host) : Diagnoses{};
    }
    [[nodiscard]] std::size_t clean_up(const Path& data, bool all) const override {
        return isolation_ == Isolation::microvm ? prune_images(data, all) : 0;
    }

    [[nodiscard]] ServiceAbilities for_services() const override { return {.runs = true}; }

    [[nodiscard]] Result<> probe(const Path& data) const override {
        TRY(TRY(load_setup(setup_folder(data))).monitor_for(isolation_, is_emulation_allowed()));
        return {};
    }

    [[nodiscard]] Result<> prepare(const Plan& plan) const override {
        const auto monitor =
            TRY(TRY(load_setup(setup_folder(plan.data))).monitor_for(isolation_, is_emulation_allowed()));
        if (monitor.emulated || isatty(STDERR_FILENO) != 0)
            say(fmt::format("starting a {}{}", name(),
                            monitor.emulated ? " under software emulation, which is no security boundary" : ""));
        if (uses_share(monitor)) return {};
        const auto scratch = TRY(ScratchFolder::make_in(plan.data / "scratch"));
        TRY(ensure_images(plan, TRY(lay_out(plan, {scratch.path()})), {}));
        prune_images(plan.data, false);
        return {};
    }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& folder,
                                                         const Starter& /*starter*/) const override {
        TRY(check_size(plan.limits, plan.data));
        const auto setup = TRY(load_setup(setup_folder(plan.data)));
        const auto monitor = TRY(setup.monitor_for(isolation_, is_emulation_allowed()));
        const MachineState state{folder};
        TRY(make_folders(folder, 0700));
        TRY(note_origin(plan, state, setup, monitor));
        TRY(native::fill_workspace(plan.workspace, state.seed(), confine::Workspace::overlay));
        round_times_up(plan.workspace, state.seed());
        const auto layout = TRY(lay_out(plan, state.seed()));
        TRY(native::fill_home(plan, state.seed()));
        auto images = uses_share(monitor) ? Images{} : TRY(ensure_images(plan, layout, folder));

        const auto boot = boot_for(plan, layout);
        auto machine =
            TRY(Machine::start({.setup = setup,
                                .monitor = monitor,
                                .state = state,
                                .limits = plan.limits,
                                .user = plan.user,
                                .concealed = confine::concealed_by(plan),
                                .seed = state.seed().folder,
                                .share = uses_share(monitor) ? std::optional(layout.showing({})) : std::nullopt,
                                .images = images.files,
                                .boot = boot,
                                .has_peers = plan.company.has_peers,
                                .data = plan.data}));
        auto settings = confine::guest_settings(plan, layout.whole, true);
        settings.is_machine = true;
        machine->guest().send(settings);
        TRY(machine->await_ready());

        append(images.missed_mounts, machine->missed_mounts());
        std::vector<Path> missed;
        for (const auto& [place, target] : layout.targets) {
            if (contains(images.missed_mounts, place)) missed.push_back(target);
        }
        auto notices = TRY(confine::notices_of_missed(plan.shares, missed));
        if (monitor.emulated)
            notices.emplace_back(
                "the machine was emulated in software (BERM_VM_EMULATE), which is no security boundary");
        auto live_exports = TRY(listen_in(TRY(open_file(folder, O_PATH | O_DIRECTORY)), live_export_socket));
        const auto patience = TRY(patience_for(monitor));
        TRY(remove_tree(state.seed().folder));
        auto features = describe_machine(plan, setup, monitor, *machine);
        return std::make_unique<MachineSandbox>(MachineSandbox::Parts{std::move(machine), state, plan.limits, patience,
                                                                      std::move(features), notices,
                                                                      std::move(live_exports), boot.export_mark});
    }

    [[nodiscard]] Result<> kill(const Path& state) const override { return MachineState{state}.await_rest(); }

    [[nodiscard]] Result<LeftFiles> left_files(const Path& state, const Path& scratch) const override {
        if (auto live = connect_in(TRY(open_file(state, O_PATH | O_DIRECTORY)), live_export_socket)) {
            protocol::ExportLink exporter(std::move(*live));
            TRY(copy_export(exporter, confine::State{scratch}.changes()));
            return LeftFiles{scratch};
        }
        return unpack({state});
    }

    [[nodiscard]] Result<protocol::ExportLink> run_collector(const CollectorRoot& root,
                                                             const Path& state) const override {
        const auto origin = TRY(origin_of({state}, isolation_));
        const auto layout = TRY(lay_out_collector(root));
        const bool has_share = uses_share(origin.monitor);
        const Plan plan{.project = "/nonexistent",
                        .home = "/nonexistent",
                        .user = reader(),
                        .concealed = origin.concealed,
                        .data = origin.data};
        const auto images = has_share ? Images{} : TRY(ensure_images(plan, layout, root.scratch));
        // With the task's cores and memory, the machine comes from the task's saved state.
        // The disk is sparse. It has an inode for each 16K, and git may add an object for each file.
        const Bytes disk{gibibytes(1).count + (12 * confine::measure_folder(root.left).count)};
        const std::shared_ptr machine = TRY(Machine::start(
            {.setup = origin.setup,
             .monitor = origin.monitor,
             .state = {root.scratch},
             .limits = {.cpus = origin.cpus, .memory = std::max(origin.memory, mebibytes(512)), .disk = disk},
             .user = reader(),
             .concealed = origin.concealed,
             .seed = root.left,
             .share = has_share ? std::optional(layout.showing({})) : std::nullopt,
             .images = images.files,
             .boot = boot_to_read(layout.mounts),
             .data = origin.data}));
        TRY(machine->await_ready());
        return export_link_of(machine);
    }

    [[nodiscard]] Result<> discard(const Path& state) const override { return remove_tree(state); }

    [[nodiscard]] bool shows_system_path(const Plan& plan, const Path& path) const override {
        return confine::is_shown_system_path(plan, path);
    }

    [[nodiscard]] Result<> take_from_home(const Path& folder, const std::vector<HomeMove>& moves) const override {
        const MachineState state{folder};
        // The seed is still there if the machine never started.
        const auto home = exists(state.seed().folder) ? state.seed() : confine::State{TRY(unpack(state)).folder};
        for (const auto& [outside, in_home] : moves) best_effort(native::move_out_of_home(home, in_home, outside));
        return {};
    }

    [[nodiscard]] Result<> keep_as_layer(const Plan& plan, const Path& state, const Path& layer) const override {
        const bool keeps_system = plan.as_root && !plan.image;
        const auto left = TRY(unpack({state}, keeps_system));
        if (!left.rest.empty()) return fail("{}", join(left.notices, "; "));
        const confine::State unpacked{left.folder};
        // The next machine makes this link anew.
        if (const auto var = open_beneath(TRY(open_file(unpacked.folder, O_PATH)), Path(system_changes) / "var",
                                          O_PATH | O_DIRECTORY))
            unlinkat(var->get(), "run", 0);
        if (keeps_system) TRY(move_tree(unpacked.folder / system_changes, layer / system_changes));
        return native::move_into_layer(plan, unpacked, unpacked.changes(), {layer});
    }

private:
    // The task's own machine has usually made the copy already.
    [[nodiscard]] Result<LeftFiles> unpack(const MachineState& state, bool with_system = false) const {
        const auto folder = state.unpacked();
        const auto note = note_of_missed(folder);
        if (!exists(note)) {
            auto copied = copy_disk(state, with_system, first_patience);
            if (!copied && copied.error().code == ETIMEDOUT)
                copied = copy_disk(state, with_system, ImportLimits{}.silence);
            TRY(std::move(copied));
        }
        const auto missed = TRY(read_file(note));
        if (missed.empty()) return LeftFiles{folder};
        return LeftFiles{folder, {"too large or too deep to take from the machine: " + missed}, state.disk()};
    }

    // A task may have shaped the file system, so a fresh machine reads it.
    [[nodiscard]] Result<> copy_disk(const MachineState& state, bool with_system, Duration patience) const {
        const auto origin = TRY(origin_of(state, isolation_));
        const auto machine = TRY(Machine::start({.setup = origin.setup,
                                                 .monitor = origin.monitor,
                                                 .state = state,
                                                 .limits = {.cpus = Millicores{1000}, .memory = mebibytes(256)},
                                                 .user = reader(),
                                                 .concealed = origin.concealed,
                                                 .boot = boot_to_read(export_mounts(protocol::machine_disk)),
                                                 .data = origin.data}));
        TRY(machine->await_ready());
        protocol::ExportLink exporter(machine->guest().stream());
        const auto copied =
            copy_state(exporter, state.unpacked(), with_system ? Strings{system_changes} : Strings{}, patience);
        const bool is_lost = !copied && (copied.error().code == EPIPE || copied.error().code == ETIMEDOUT);
        return is_lost ? Failure(Error{machine->explain(copied.error()).message, copied.error().code}) : copied;
    }

    Isolation isolation_;
};

}  // namespace

const Tier& tier(Isolation isolation) {
    static const MachineTier small(Isolation::microvm);
    static const MachineTier full(Isolation::vm);
    return isolation == Isolation::vm ? full : small;
}

}  // namespace berm::vm
