#pragma once

// Reads a devcontainer.json and the documents that add to it, and leaves out whatever would open the host.

#include "protocol/documents.hpp"

namespace berm {

Result<Devcontainer> parse_devcontainer(std::string_view text, const Path& file, const Path& project,
                                        std::string_view lock = {});
// An image's `devcontainer.metadata` label: one entry, or lists of them.
Result<Devcontainer> parse_image_label(std::string_view text, const Path& project);
// A devcontainer-feature.json.
Result<Feature> parse_feature(std::string_view text, const Path& devcontainer, const Path& project);

}  // namespace berm
