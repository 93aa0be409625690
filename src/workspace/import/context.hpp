#pragma once

#include "workspace/import/layer_reader.hpp"
#include "workspace/source_layer.hpp"

namespace berm {

struct ImportReport {
    Strings notices;
    bool left_work_behind = false;  // so the layer must be kept

    void leave_behind(std::string notice) {
        notices.push_back(std::move(notice));
        left_work_behind = true;
    }
};

// The import of one repository: the project's, or a submodule's.
struct ImportContext {
    const Repository& repository;
    LayerReader& reader;
    SourceLayer given;
    ObjectId start;
    std::string branch;
    Path scratch;
    ImportReport& report;

    [[nodiscard]] const Path& prefix() const { return given.prefix; }
    [[nodiscard]] Path index() const { return scratch / "index"; }
    // A git that reads attributes from the starting state alone. Its index is a part of the given one.
    [[nodiscard]] Git at_start() const {
        return repository.git.with_work_tree(scratch / "tree")
            .with_index(index())
            .with_settings({{"core.filemode", "true"},
                            {"core.symlinks", "true"},
                            {"core.ignorecase", "false"},
                            {"core.sparsecheckout", "false"},
                            {"index.sparse", "false"}});
    }
};

}  // namespace berm
