#include "task/devcontainer/image_step.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/tree.hpp"
#include "planner/image_plan.hpp"

namespace berm::devcontainer {
namespace {

// Invalid where the place is berm's own, or where something other than a folder is on the way.
Result<Fd> parent_in(const Image& image, const Path& layer, const Path& place) {
    if (!place.is_absolute() || place.normal() != place || place == "/" ||
        is_made_by_sandbox(split(place.str(), '/').front()))
        return Fd();
    for (auto way = place.parent(); way != "/"; way = way.parent()) {
        if (entry_at(image, way) && folders_at(image, way).empty()) return Fd();
    }
    TRY(make_folders(layer));
    auto parent = make_folders_beneath(TRY(open_file(layer, O_PATH)), place.parent().relative_to("/"));
    if (!parent && (parent.error().code == ELOOP || parent.error().code == ENOTDIR)) return Fd();
    return parent && status_of(*parent, place.name()) ? Result<Fd>(Fd()) : std::move(parent);
}

}  // namespace

Result<Collected> run_image_step(const Workshop& workshop, const ImageStep& step, const Path& files) {
    const auto& [project, repository, configuration, tier] = workshop;
    TRY(project.store.make(repository.common_directory));
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    Task task{TRY(TaskFolder::open(scratch.path())), {TRY(TaskName::parse("packages")), ObjectId::none()}};
    task.record.isolation = tier.name();
    const Start start{.purpose = Purpose::packages,
                      .options = step.network,
                      .scratch = scratch.path(),
                      .image = step.image,
                      .withholds_login = [&](const RegistryLogin& /*login*/) { return !step.has_logins; }};
    auto ran =
        TRY(run_without_export({project, repository, task, configuration}, start, step.script, progress_lines()));
    const auto written = scratch.path() / "layer/shares";
    if (ran.status == 0) TRY(is_folder(written) ? move_tree(written, files) : make_folders(files));
    return ran;
}

Result<> add_file(const Image& image, const Path& layer, const PlannedFile& file) {
    const auto parent = TRY(parent_in(image, layer, file.path));
    if (!parent) return {};
    return write_all(TRY(open_beneath(parent, file.path.name(), O_WRONLY | O_CREAT | O_EXCL, file.mode)).get(),
                     file.content);
}

Result<> add_link(const Image& image, const Path& layer, const Path& place, const Path& target) {
    const auto parent = TRY(parent_in(image, layer, place));
    if (!parent) return {};
    return check(symlinkat(target.c_str(), parent.get(), place.name().c_str()), "link", place.str());
}

Result<> add_folder(const Image& image, const Path& layer, const Path& place) {
    const auto parent = entry_at(image, place) ? Fd() : TRY(parent_in(image, layer, place));
    if (!parent) return {};
    return check(mkdirat(parent.get(), place.name().c_str(), 0755), "make the folder", place.str());
}

Result<> add_sudo(const Image& image, const Path& layer) {
    for (const char* place : {"/usr/local/bin/sudo", "/usr/bin/sudo"})
        TRY(add_file(image, layer, {place, stand_in_for_sudo, 0755}));
    return {};
}

}  // namespace berm::devcontainer
