#pragma once

#include "workspace/history.hpp"
#include "workspace/layer_store.hpp"

namespace berm {

// A commit of one repository, as its user's git would check it out, at `prefix` in the project.
struct SourceLayer {
    Path folder;
    Path prefix;

    // Laid over the layers beneath.
    [[nodiscard]] Path files() const { return folder / "files"; }
    // The rest is whole in each layer. This holds PREFIX/.git, with a ready index.
    [[nodiscard]] Path git_files() const { return folder / "git"; }
    [[nodiscard]] Path index() const { return git_files() / prefix / ".git/index"; }
    // Only what is reachable from the commit.
    [[nodiscard]] Path objects() const { return folder / "objects"; }
    // The tags of that history, as lines of packed-refs.
    [[nodiscard]] std::string tags() const { return contents_of(folder / "tags"); }
    [[nodiscard]] std::map<Path, ObjectId> submodules() const;
    // The paths whose names suggest a secret, each ended by a NUL.
    [[nodiscard]] std::string secret_names() const { return contents_of(folder / "secret-names"); }
};

// Where the git directory at `prefix` expects its layer's objects, inside a sandbox.
Path borrowed_objects_path(const Path& prefix);

Result<LayerId> ensure_source_layer(LayerStore& store, const Repository& repository, const Path& prefix,
                                    const ObjectId& commit);

}  // namespace berm
