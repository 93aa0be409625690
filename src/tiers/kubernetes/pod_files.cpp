#include "tiers/kubernetes/pod_files.hpp"

#include <fcntl.h>

#include <ranges>

#include "base/process.hpp"
#include "base/tree.hpp"
#include "boundary/kernel/landlock.hpp"
#include "boundary/sandbox/usage.hpp"
#include "layers/setup_layer.hpp"
#include "protocol/guest_messages.hpp"
#include "tiers/native/state_folder.hpp"

namespace berm::kubernetes {
namespace {

using namespace protocol;

constexpr Duration transfer_patience = std::chrono::minutes(2);

// Returns the tree's id, a space and its size.
Result<std::string> measure_tree(const Path& source, transfer::Times times) {
    transfer::TreeDigest digest;
    std::uint64_t size = 0;
    TRY(transfer::pack_tree(source, times, [&](const TreeMessage& message) -> Result<> {
        // An entry takes a block.
        size += digest.add(message).size() + (std::holds_alternative<Put>(message) ? 4096 : 0);
        return {};
    }));
    return fmt::format("{} {}", digest.finish(), size);
}

}  // namespace

Result<> PodFiles::add(const Path& source, const Path& place, Life life, transfer::Times times) {
    Parcel parcel{source, {place.str()}, times};
    if (life == Life::changing) {
        size_.count += confine::measure_folder(source).count + status_of(source).value_or(FileStatus{}).st_size;
    } else {
        // This file is removed with the layer.
        const Path remembered = source.str() + ".content-id";
        auto measured = life == Life::layer ? contents_of(remembered) : "";
        if (measured.empty()) {
            measured = TRY(measure_tree(source, times));
            if (life == Life::layer) best_effort(replace_file(remembered, measured, Durability::cached));
        }
        parcel.tree.id = cut(measured, ' ').first;
        size_.count += parse_unsigned(cut(measured, ' ').second).value_or(0);
    }
    parcels_.push_back(std::move(parcel));
    return {};
}

Result<> PodFiles::add_project(const Plan& plan, const confine::State& state) {
    const auto& workspace = plan.workspace;
    TRY(native::fill_workspace(workspace, state, confine::Workspace::overlay));
    for (const auto& layer : workspace.layers | std::views::reverse) TRY(add(layer, pod_project, Life::layer));
    TRY(add(state.changes(), pod_project, Life::changing));
    mounts_[plan.project] = {pod_project, true};
    for (const auto& [source, target] : workspace.object_stores) {
        const Path place = fmt::format("objects/{}", mounts_.size());
        // git touches the packs that it reads.
        TRY(add(source, place, Life::layer, transfer::Times::dropped));
        mounts_[target] = {place};
    }
    for (const auto& path : workspace.frozen) {
        // A mount would follow a link. The gate refuses a result that changes one.
        const auto found = find_in_layers(workspace.layers, path);
        if (found && !read_link(*found)) mounts_[plan.project / path] = {Path(pod_project) / path};
    }
    return {};
}

Result<> PodFiles::add_system(const Plan& plan, const confine::State& state) {
    TRY(add(TRY(real_path(TRY(find_own_program("berm-guest")))), pod_guest, Life::fixed, transfer::Times::dropped));
    mounts_[guest_in_box] = {pod_guest};

    // The image's profile would reset PATH in the login shells that agents start.
    std::vector<PlannedFile> files{{confine::landlock_canary}, {"/etc/profile"}};
    append(files, plan.system_files);
    for (const auto& file : plan.replaced_files) {
        if (!file.content->empty() && Path("/etc").contains(file.path)) files.push_back({file.path, *file.content});
    }
    const auto staged = state.folder / "system";
    for (const auto& file : files) {
        const auto name = std::to_string(&file - files.data());
        TRY(place_file(staged / name, file.content, file.mode));
        mounts_[file.path] = {Path("system") / name};
    }
    TRY(add(staged, "system", Life::changing));
    mounts_["/tmp"] = {"tmp", true};
    mounts_["/var/tmp"] = {"var-tmp", true};
    for (const auto& share : plan.shares) {
        const Path place = state.share(&share - plan.shares.data()).name();
        TRY(add(share.source, place, Life::changing));
        parcels_.back().hidden = share.hidden;
        mounts_[share.target] = {place, !share.is_program};
    }
    return {};
}

Result<> PodFiles::add_home(const Plan& plan, const confine::State& state) {
    TRY(make_folders(state.home()));
    // A share's kept files are restored into these, and its checkpoints are laid there.
    std::vector<Path> written;
    for (const auto& share : plan.shares) {
        if (share.is_program) continue;
        const auto& upper = written.emplace_back(state.share(&share - plan.shares.data()));
        TRY(is_folder(share.source) ? make_folders(upper) : copy_tree(share.source, upper));
    }
    TRY(native::fill_home(plan, state));
    for (const auto& upper : plan.workspace.kept.empty() ? std::vector<Path>{} : written)
        TRY(add(upper, upper.name(), Life::changing));
    // The runtime would make the way to a mount as root.
    const auto home = TRY(open_file(state.home(), O_PATH | O_DIRECTORY));
    for (const auto& [target, mount] : mounts_) {
        if (plan.home.contains(target.parent()) && !plan.project.contains(target.parent()))
            best_effort(make_folders_beneath(home, target.parent().relative_to(plan.home)));
    }
    if (const confine::SetupLayer setup{plan.workspace.setup}; setup.has(setup.home()))
        TRY(add(setup.home(), pod_home, Life::layer));
    mounts_[plan.home] = {pod_home, true};
    return add(state.home(), pod_home, Life::changing);
}

Result<PodFiles> PodFiles::gather(const Plan& plan, const confine::State& state) {
    PodFiles files;
    TRY(files.add_project(plan, state));
    TRY(files.add_system(plan, state));
    TRY(files.add_home(plan, state));
    for (const auto& [target, mount] : files.mounts_) {
        if (inert(target.str()) != target.str())
            return fail("a pod cannot mount {}, whose name is not plain UTF-8. Rename it", target);
    }
    return files;
}

Result<> PodFiles::send(FillLink& first, const std::function<Result<>()>& meanwhile) const {
    const auto into_pod = transfer::sink_into(first, transfer_patience);
    for (const auto& parcel : parcels_) {
        first.send(parcel.tree);
        if (!parcel.tree.id.empty() && TRY(first.expect<Done>(transfer_patience)).outcome == Outcome::complete)
            continue;
        bool is_hidden = false;
        TRY(transfer::pack_tree(parcel.source, parcel.times, [&](const TreeMessage& message) -> Result<> {
            if (const auto* put = std::get_if<Put>(&message))
                is_hidden =
                    std::ranges::any_of(parcel.hidden, [&](const Path& path) { return path.contains(put->path); });
            TRY(meanwhile());
            return is_hidden && !std::holds_alternative<Done>(message) ? Result<>{} : into_pod(message);
        }));
    }
    first.send(Stop{});
    TRY(first.expect<Ready>(transfer_patience));
    first.send(Stop{});
    // The container's end shows that Stop has arrived.
    best_effort(first.receive(transfer_patience));
    return {};
}

}  // namespace berm::kubernetes
