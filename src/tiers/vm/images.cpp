#include "tiers/vm/images.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "tiers/vm/kernel.hpp"
#include "tiers/vm/program_sandbox.hpp"

namespace berm::vm {
namespace {

using namespace confine;

// mkfs.erofs gives up at the first file that it cannot read. The releases that have -b make blocks the size of
// the host's pages, which a machine with smaller pages cannot mount.
constexpr const char* image_script =
    R"(cd /share && find . ! -type l \( ! -readable -o -type d ! -executable \) -prune -printf '--exclude-path=%P\0' |)"
    " xargs -0 -x mkfs.erofs $(mkfs.erofs --help 2>&1 | grep -q ' -b#' && echo -b4096) --quiet -x-1 /image .";

LayerId image_id(const Plan& plan, const Layout& layout, const Volume& volume) {
    Strings stamps{std::to_string(plan.user.uid)};
    // berm's own layers are named by their content. Anything else may have changed at any depth.
    const auto note = [&](const Path& source) {
        stamps.push_back(plan.data.contains(source) ? source.str() : stamp_of_tree(real_path(source).value_or(source)));
    };
    for (const auto& mount : layout.volumes.at(volume)) {
        stamps.push_back(fmt::format("{} {}", mount.target, mount.what.index()));
        std::visit(protocol::Cases{[&](const Bind& bind) { note(bind.source); },
                                   [&](const confine::Link& link) { stamps.push_back(link.text); },
                                   [&](const Overlay& overlay) {
                                       for (const auto& lower : overlay.lower) note(lower);
                                       append(stamps, names_of(overlay.hidden));
                                   },
                                   [](const auto& /*other*/) {}},
                   mount.what);
    }
    const auto slot = volume == Volume::project ? std::string(source_slot_prefix) : name_of(volume);
    const auto variant = plan.image ? "_" + digest_of({plan.image->name}) : std::string(plan.as_root ? "_root" : "");
    return fmt::format("{}{}-{}", slot, volume == Volume::system ? variant : "", digest_of(stamps));
}

Result<std::vector<Path>> write_image(const Layout& layout, const Volume& volume, ProgramSandboxSpec sandbox,
                                      const Path& file) {
    if (!find_program("mkfs.erofs", system_search_path))
        return fail(
            "this monitor or kernel needs images of the host's files, and `mkfs.erofs` is missing. Install "
            "erofs-utils");
    TRY(write_file(file, "", 0600));
    sandbox.root = layout.showing(volume);
    sandbox.root.add(
        {.mounts = {{"/image", Bind{file, Access::writable}}}, .personal = {file.parent()}, .writable = {"/image"}});
    auto maker = TRY(ProgramSandbox::open(sandbox));
    if (const auto made = maker.run({"/bin/sh", "-c", image_script}); !made)
        return fail("cannot make the {} image in {}: {}", name_of(volume), file.parent(), made.error().message);
    return maker.missed_mounts();
}

}  // namespace

LayerStore image_store(const Path& data) {
    return {data / "images", data / "scratch"};
}

Result<Images> ensure_images(const Plan& plan, const Layout& layout, const Path& state) {
    auto store = image_store(plan.data);
    Images images{.lease = TRY(store.lease())};
    const ProgramSandboxSpec sandbox{.user = plan.user, .concealed = confine::concealed_by(plan)};
    for (const auto& entry : layout.volumes) {
        const auto& volume = entry.first;
        if (volume == Volume::copies) {
            if (state.empty()) continue;
            append(images.missed_mounts,
                   TRY(write_image(layout, volume, sandbox, images.files.emplace_back(state / "copies"))));
            continue;
        }
        const auto id = image_id(plan, layout, volume);
        TRY(store.ensure(id, [&](const Path& draft) -> Result<> {
            if (volume != Volume::project)
                say(fmt::format("making an image of the host's {}; it is kept until that changes, and can take minutes",
                                volume.tool.empty() ? name_of(volume) : volume.tool.str()));
            return write_file(draft / "missed",
                              join(names_of(TRY(write_image(layout, volume, sandbox, draft / "image"))), "\n"));
        }));
        const auto missed = contents_of(store.path_of(id) / "missed");
        for (const auto place : split(missed, '\n')) images.missed_mounts.emplace_back(place);
        images.files.push_back(store.path_of(id) / "image");
    }
    return images;
}

Result<> make_image(const Layout& layout, const Volume& volume, const Identity& user, const Path& file) {
    TRY(write_image(layout, volume, {.user = user}, file));
    return {};
}

std::size_t prune_images(const Path& data, bool all) {
    // A machine that is running has its own hold on the files.
    return image_store(data).prune(all ? LayerStore::Prune::all_unused : LayerStore::Prune::superseded,
                                   [] { return std::set<LayerId>{}; });
}

}  // namespace berm::vm
