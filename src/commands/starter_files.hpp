#pragma once

// The files that `berm init` writes, on the machine where it was typed.

#include "protocol/inspect_messages.hpp"
#include "settings/configuration.hpp"

namespace berm::cli {

struct StarterHooks {
    // These get the text of a new file, every word of which is berm's own.
    std::function<Result<>(const std::string&)> trust_project_file;
    std::function<Result<>(const std::string&)> trust_devcontainer;
    std::function<Result<std::optional<ProjectFile>>()> read_project_file;
};

// `tools` are those of the machine that runs the tasks, and `options` are the command's. Returns whether berm.toml is
// new.
Result<bool> write_starter_files(const protocol::InstalledTools& tools, const Path& top, const Options& options,
                                 const StarterHooks& hooks);

// `written` is the text that berm wrote, and the file must still have it.
Result<> turn_devcontainer_off_in(const Path& project_file, const std::string& written);
std::string with_devcontainer_off(std::string text);

}  // namespace berm::cli
