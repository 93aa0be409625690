#pragma once

// A project's devcontainer.json, once berm-inspect has read it: its variables, and what the user is told of it.

#include <array>
#include <functional>

#include "protocol/documents.hpp"

namespace berm {

inline constexpr std::array usual_devcontainers{".devcontainer/devcontainer.json", ".devcontainer.json"};

// In the order of LifecycleCommand::Stage.
inline constexpr std::array<std::string_view, 4> lifecycle_keys{"onCreateCommand", "updateContentCommand",
                                                                "postCreateCommand", "postStartCommand"};
constexpr const char* feature_file_name = "devcontainer-feature.json";
constexpr std::size_t most_features = 64;

inline bool names_image(const Devcontainer& found) {
    return found.build || !found.image.empty();
}

std::vector<LifecycleCommand> create_commands_of(const Devcontainer& found);
Strings start_commands_of(const Devcontainer& found);
// The create commands as one setup command; empty if there are none.
std::string setup_of(const Devcontainer& found);

inline Path lock_of(const Path& file) {
    return file.parent() / (file.name().starts_with('.') ? ".devcontainer-lock.json" : "devcontainer-lock.json");
}

// What `installsAfter` and `overrideFeatureInstallOrder` go by.
std::string feature_without_version(const std::string& id);

// For the end of an error: what was left out of the file, and how to do without it.
std::string advice_on(const Devcontainer& found);
Strings notices_on(const Devcontainer& found, bool reaches_host);

// Whether an image or a devcontainer may set this variable.
bool may_be_described(std::string_view variable);

// Replaces each ${NAME} or ${NAME:ARGUMENT} for which `value_of` has something.
std::string with_variables(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view name, std::string_view argument)>& value_of);

// For `berm init --devcontainer`.
std::string hardened_devcontainer(const Strings& families, const std::string& setup);

// Commands of one stage keep their order.
void sort_by_stage(std::vector<LifecycleCommand>& commands);

}  // namespace berm
