#pragma once

// Finds the hooks that git runs in a checkout, and takes secrets out of them.

#include "git/repository.hpp"

namespace berm::agents {

struct NamedPath {
    Path by;    // relative to the project
    Path path;  // absolute, or relative to the project

    auto operator<=>(const NamedPath&) const = default;
};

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
    bool is_lent = false;          // by a laptop, which has sent only those that git does not have
};

Hooks hooks_of_checkout(const Repository& repository);
std::string script_without_secrets(std::string_view script);

// What a laptop lends beside the files: the folder and the setting, whether they check commits, and the places.
std::string describe_for_rig(const Hooks& hooks, const Path& top);
// `files` has the files as a checkout would.
Hooks lent_hooks(std::string_view description, const Path& files, const Path& top);

}  // namespace berm::agents
