#pragma once

// A source layer is a commit of one repository, as its user's git would check it out, at `prefix` in the project.

#include "git/history.hpp"
#include "layers/layer_store.hpp"

namespace berm {

struct SourceLayer {
    Path folder;
    Path prefix;

    // Only these are laid over the layers beneath. Each layer has all of the other parts.
    [[nodiscard]] Path files() const { return folder / "files"; }
    // Holds PREFIX/.git, with a ready index.
    [[nodiscard]] Path git_files() const { return folder / "git"; }
    [[nodiscard]] std::string commit() const { return contents_of(folder / "commit"); }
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

// The folders that make up the repository in an overlay, topmost first.
std::vector<Path> stack_of_source(const LayerStore& store, const LayerId& id, const Path& prefix);
// Text that changes when a ref in one of these folders does, and costs no process.
std::string stamp_of_refs(const Repository& repository, const Strings& folders, std::string_view passed_over = {});
// Makes a folder of objects that has just the history of a range, given as lines for rev-list.
Result<> pack_history(const Repository& repository, std::string range, const Path& objects);

// The commit's `parent`, if given, gets a layer first, and the commit's is made from that.
Result<LayerId> ensure_source_layer(LayerStore& store, const Repository& repository, const Path& prefix,
                                    const ObjectId& commit, const std::optional<ObjectId>& parent = {});

}  // namespace berm
