#pragma once

// A project's berm.toml, and the user's trust in the project's files.

#include "task/store/project.hpp"

namespace berm {

// The file is read from the user's checkout. Where that is on a task's branch, it is read from the checkout or the
// commit that the task began in. While a branch is checked, it is read from its base.
Result<std::optional<ProjectFile>> read_project_file(const Project& project, const Repository& checkout);

// The checkout that those files are read from.
Repository configuring_checkout(const Project& project, const Repository& checkout);
// Any other file that configures tasks, read from the same place. Nothing where it does not exist.
Result<std::optional<std::string>> read_project_text(const Project& project, const Repository& checkout,
                                                     const Path& file);

enum class Trusted : std::uint8_t {
    project_file,
    devcontainer,
    outside_paths,
    agent_paths,
    compose,
    chosen_devcontainer
};
// The one text of each kind that is trusted in this repository.
Result<std::optional<std::string>> trusted_text(const Store& store, Trusted kind = Trusted::project_file);
Result<> set_trusted_text(const Project& project, const std::optional<std::string>& text,
                          Trusted kind = Trusted::project_file);

// Makes berm's data folder, but first refuses a project that is in a place where no task may run.
Result<> prepare_data_folder(const Project& project, const Repository& checkout);
// Also prepares the data folder.
Result<Configuration> configure(const Project& project, const Repository& checkout, const Options& typed);

}  // namespace berm
