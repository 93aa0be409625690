#pragma once

#include <array>

#include "base/result.hpp"
#include "rules/image_build.hpp"

namespace berm {

inline constexpr std::array usual_devcontainers{".devcontainer/devcontainer.json", ".devcontainer.json"};

// What berm takes from a devcontainer.json. Nothing in it opens the host, trusted or not.
struct Devcontainer {
    Path file;  // relative to the project
    std::string image;
    std::optional<ImageBuild> build;  // without the Dockerfile's text
    Strings environment;              // NAME=VALUE, in order; ${containerEnv:NAME} is still in them
    std::string setup;
    Strings ports;
    Strings refused;
    Strings unsupported;
    Strings needs_trust;
    bool is_trusted = false;

    static Result<Devcontainer> parse(std::string_view text, const Path& file, const Path& project);
    [[nodiscard]] Strings notices(bool reaches_host) const;
};

// Whether an image or a devcontainer may set it.
bool may_be_described(std::string_view variable);
// Replaces each ${NAME} or ${NAME:ARGUMENT} for which `value_of` has something.
std::string with_variables(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view name, std::string_view argument)>& value_of);

// For `berm init --devcontainer`.
std::string hardened_devcontainer(const Strings& families, const std::string& setup);

}  // namespace berm
