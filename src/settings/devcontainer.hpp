#pragma once

// A project's devcontainer.json, once berm-inspect has read it: its variables, and what the user is told of it.

#include <array>
#include <functional>

#include "protocol/documents.hpp"

namespace berm {

inline constexpr std::array usual_devcontainers{".devcontainer/devcontainer.json", ".devcontainer.json"};

Strings notices_on(const Devcontainer& found, bool reaches_host);

// Whether an image or a devcontainer may set this variable.
bool may_be_described(std::string_view variable);

// Replaces each ${NAME} or ${NAME:ARGUMENT} for which `value_of` has something.
std::string with_variables(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view name, std::string_view argument)>& value_of);

// For `berm init --devcontainer`.
std::string hardened_devcontainer(const Strings& families, const std::string& setup);

}  // namespace berm
