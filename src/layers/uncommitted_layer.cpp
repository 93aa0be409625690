#include "layers/uncommitted_layer.hpp"

#include "base/digest.hpp"
#include "base/tree.hpp"
#include "layers/frozen.hpp"
#include "layers/source_layer.hpp"

namespace berm {

Result<ObjectId> staged_commit(const LayerStore& store, const Repository& repository, const Work& shown,
                               const Checkout& checkout, const Globs& hidden) {
    if (checkout.staged.empty() || !checkout.head) return shown.base;
    const std::set<Path> staged(checkout.staged.begin(), checkout.staged.end());
    const auto raw = TRY(repository.git.run(
        {"diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", checkout.head->str()}));
    auto changes = parse_changes(raw);
    std::erase_if(changes, [&](const Change& change) {
        return !staged.contains(change.path) || hidden.match(change.path, change.mode == gitlink_mode);
    });
    return with_files(repository, shown.base, changes, store.scratch());
}

Result<LayerId> ensure_index_layer(LayerStore& store, const Repository& repository, const LayerId& source,
                                   const Work& shown, const ObjectId& staged) {
    // A layer beneath may have that very index, and then the times of all the files but those that differ.
    auto model = source;
    for (const auto& lower : store.stack_of(source)) {
        if (staged == shown.base && SourceLayer{store.path_of(lower), {}}.commit() == staged.str()) model = lower;
    }
    auto id = fmt::format("index_{}-{}", digest_of({repository.top.str()}), digest_of({model, staged.str()}));
    TRY(store.ensure(id, [&](const Path& draft) -> Result<> {
        const auto directory = draft / "files/.git";
        TRY(make_folders(directory));
        // The source's index knows the times of all the files, so git inside need read only those that differ.
        TRY(copy_tree(SourceLayer{store.path_of(model), {}}.index(), directory / "index"));
        if (model != source) return {};
        const auto git = repository.git.with_index(directory / "index")
                             .with_settings({{"core.untrackedcache", "false"},
                                             {"core.ignorestat", "false"},
                                             {"core.ignorecase", "false"},
                                             {"index.sparse", "false"}});
        TRY(git.run({"update-index", "-z", "--index-info"},
                    as_index_entries(TRY(changes_between(git, shown.tip, staged)))));
        if (staged == shown.base) return {};
        return pack_history(repository, fmt::format("{}\n^{}\n", staged, shown.base), directory / "objects");
    }));
    return id;
}

}  // namespace berm
