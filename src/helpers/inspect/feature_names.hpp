#pragma once

// How a devcontainer's features and their options are named.

#include "protocol/documents.hpp"

namespace berm {

// A name in a registry, an https URL, or "./FOLDER" from the project's top. `folder` holds the devcontainer.json.
// Nothing for an old kind of id that no registry has.
Result<std::optional<std::string>> normal_feature_id(std::string_view written, const Path& folder);

// The variable in which install.sh gets an option.
std::string variable_of_option(std::string_view name);

// The option by which an old short id, such as "maven", asks another feature for itself. Empty for the others.
std::string option_implied_by(std::string_view written);

}  // namespace berm
