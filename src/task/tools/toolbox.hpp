#pragma once

// A plan that the user's tools are being added to, and the test that their variables must pass.

#include "agents/secret_text.hpp"
#include "boundary/plan.hpp"

namespace berm::tools {

struct Toolbox {
    Plan& plan;
    const Host& host;
    Strings notices;

    // Sets a variable unless the plan has it, so that berm's own and the user's --env win.
    void offer(std::string_view name, std::string_view value);
    // The folder that a variable of the host names, as it is spelled inside. Empty unless it is absolute.
    [[nodiscard]] Path folder_in(std::string_view variable) const;
    // The entries of the host's PATH, as they are spelled inside.
    [[nodiscard]] std::vector<Path> search_path() const;
    // Gives the sandbox a small file of the host's, with this content in place of its own.
    void add_file(const Path& path, std::string content);
};

bool has_variable(const Plan& plan, std::string_view name);

// Whether a task sees this path, in the project or outside it.
bool is_within_reach(const Plan& plan, const Path& path);

// Nothing for anything but a regular file of up to 1M. Links are followed.
std::optional<std::string> small_file(const Path& path);

using agents::has_login_in_url;
// Stricter than the filter for an agent's settings, since most secrets are handed over as variables.
bool is_secret_variable(std::string_view name, std::string_view value);

}  // namespace berm::tools
