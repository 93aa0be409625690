#include "tiers/collector.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/task_tree.hpp"
#include "tiers/native/sandbox.hpp"

namespace berm {

confine::Root CollectorRoot::whole() const {
    auto root = system;
    root.add(files);
    return root;
}

Result<protocol::ExportLink> Tier::run_collector(const CollectorRoot& root, const Path& /*state*/) const {
    auto whole = root.whole();
    for (const char* device : {"/dev/null", "/dev/urandom"})
        whole.mounts.push_back({device, confine::Bind{device, confine::Access::device}});
    const std::shared_ptr box = TRY(
        confine::Box::start({.root = whole, .user = {.uid = 1000, .gid = 1000}, .role = confine::Role::export_layer}));
    TRY(box->await_ready(native::guest_patience));
    return export_link_of(box);
}

Result<StartedCollector> start_collector(const Tier& tier, const LeftFiles& left, const CollectorPlan& plan) {
    namespace inside = protocol::in_collector;
    const confine::State state{left.folder};
    const auto layer = project_layer_of(left);
    const bool is_whole = layer == state.copy();
    auto system = TRY(confine::collector_root(plan.concealed));
    const auto& git = plan.git.program;
    for (const auto& folder : plan.git.needs)
        system.add({.mounts = {{folder, confine::Bind{folder}}}, .impersonal = {folder}});
    const auto writable = plan.scratch / "writable";
    TRY(make_folders(writable));
    confine::Root root{.mounts = {{protocol::exported_layer, confine::Bind{layer}},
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
    const confine::State shown{inside::state};
    return StartedCollector{
        TRY(tier.run_collector({system, root, git, left.folder, plan.concealed, plan.scratch}, plan.sandbox)),
        is_whole,
        {{plan.project.str(), inside::project},
         {plan.home.str(), shown.home().str()},
         {"/tmp", shown.tmp().str()},
         {"/var/tmp", shown.var_tmp().str()}}};
}

Path project_layer_of(const LeftFiles& left) {
    return left.layer.empty() ? confine::State{left.folder}.project() : left.layer;
}

Result<> undo_half_move(const LeftFiles& left, const Path& holder) {
    const auto parent = TRY(open_as_owner(TRY(open_file(project_layer_of(left), O_PATH)), holder.parent()));
    TRY(merge_into_layer(TRY(open_as_owner(parent, holder.name())), parent));
    return check(unlinkat(parent.get(), holder.name().c_str(), AT_REMOVEDIR), "remove", holder.str());
}

}  // namespace berm
