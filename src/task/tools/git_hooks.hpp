#pragma once

// Gives a task's own repository the hooks that git runs in the user's checkout. The host only copies them.

#include "layers/workspace.hpp"
#include "task/tools/named_paths.hpp"

namespace berm::tools {

struct Hooks {
    struct File {
        Path source;
        Path place;  // relative to the project
        std::string link;
    };
    Path folder;          // where git looks for them inside
    std::string setting;  // core.hooksPath inside, if any
    std::vector<File> files;
    std::vector<NamedPath> named;  // what they need outside the project
    bool checks_commits = false;   // one of them can refuse a commit
};

Hooks find_hooks(const Repository& repository);

// Adds a layer with those of the files that the workspace lacks, less their secrets.
Result<> add_hooks(const Hooks& hooks, const Repository& repository, LayerStore& layers, Workspace& workspace);

}  // namespace berm::tools
