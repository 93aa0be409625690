#include "tiers/collector.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "base/process.hpp"
#include "base/task_tree.hpp"
#include "tiers/native/sandbox.hpp"

namespace berm {
namespace {

// The system's git if there is one, since the sandbox has the system anyway.
Result<Path> show_git(native::Root& root, const CollectorPlan& plan) {
    auto git = TRY(real_path(plan.git));
    if (native::is_shown_system_path({}, git)) return git;
    if (auto systems = find_program("git", "/usr/local/bin:/usr/bin:/bin")) return *systems;
    // Homebrew keeps git's libraries beside the link to it.
    for (const auto& prefix : std::set{plan.git.parent().parent(), git.parent().parent()}) {
        if (prefix.contains(plan.home))
            return fail(
                "{} cannot be shown to a sandbox without the whole home. Install git with the system's package manager",
                git);
        root.add({.mounts = {{prefix, confine::Bind{prefix}}}, .impersonal = {prefix}});
    }
    return git;
}

}  // namespace

native::Root CollectorRoot::whole() const {
    auto root = system;
    root.add(files);
    return root;
}

Result<std::shared_ptr<protocol::Link>> Tier::run_collector(const CollectorRoot& root, const Path& /*state*/) const {
    auto whole = root.whole();
    for (const char* device : {"/dev/null", "/dev/urandom"})
        whole.mounts.push_back({device, confine::Bind{device, confine::Access::device}});
    const std::shared_ptr box = TRY(
        native::Box::start({.root = whole, .user = {.uid = 1000, .gid = 1000}, .role = native::Role::export_layer}));
    TRY(box->await_ready(native::guest_patience));
    return std::shared_ptr<protocol::Link>(box, &box->guest());
}

Result<StartedCollector> start_collector(const Tier& tier, const LeftFiles& left, const CollectorPlan& plan) {
    namespace inside = protocol::in_collector;
    const native::State state{left.folder};
    const auto layer = state.project();
    const bool is_whole = layer == state.copy();
    auto system = TRY(native::collector_root(plan.concealed));
    const auto git = TRY(show_git(system, plan));
    const auto writable = plan.scratch / "writable";
    TRY(make_folders(writable));
    native::Root root{.mounts = {{protocol::exported_layer, confine::Bind{layer}},
                                 {inside::state, confine::Bind{state.folder}},
                                 {inside::scratch, confine::Bind{writable, confine::Access::writable}}},
                      .personal = {state.folder, writable}};
    for (const auto& [source, target] : plan.workspace.object_stores)
        root.add({.mounts = {{target, confine::Bind{source}}}, .personal = {source}});
    if (is_whole) {
        root.mounts.push_back({inside::project, confine::Bind{layer}});
    } else {
        confine::Overlay view{.lower = {layer}};
        append(view.lower, plan.workspace.layers);
        root.add({.mounts = {{inside::project, view}}, .personal = plan.workspace.layers});
    }
    const native::State shown{inside::state};
    return StartedCollector{
        TRY(tier.run_collector({system, root, git, left.folder, plan.concealed, plan.scratch}, plan.sandbox)),
        git,
        is_whole,
        {{plan.project.str(), inside::project},
         {plan.home.str(), shown.home().str()},
         {"/tmp", shown.tmp().str()},
         {"/var/tmp", shown.var_tmp().str()}}};
}

Path project_layer_of(const LeftFiles& left) {
    return native::State{left.folder}.project();
}

Result<> undo_half_move(const LeftFiles& left, const Path& holder) {
    const auto parent = TRY(open_as_owner(TRY(open_file(project_layer_of(left), O_PATH)), holder.parent()));
    TRY(merge_into_layer(TRY(open_as_owner(parent, holder.name())), parent));
    return check(unlinkat(parent.get(), holder.name().c_str(), AT_REMOVEDIR), "remove", holder.str());
}

}  // namespace berm
