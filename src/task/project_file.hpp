#pragma once

#include "config/configuration.hpp"
#include "task/project.hpp"

// A project's berm.toml, and the user's trust in it.
namespace berm {

// From the user's checkout. Where that is on a task's branch, from the checkout or the commit that the task began in.
Result<std::optional<ProjectFile>> read_project_file(const Project& project, const Repository& checkout);

// The one text that is trusted in this repository.
Result<std::optional<std::string>> trusted_text(const Store& store);
Result<> set_trusted_text(const Project& project, const std::optional<std::string>& text);

// Refuses a project that is in the wrong place for that.
Result<> prepare_data_folder(const Project& project, const Repository& checkout);

// Also prepares the data folder.
Result<Configuration> configure(const Project& project, const Repository& checkout, const Options& typed);

}  // namespace berm
