#pragma once

// Reads the documents that describe an image. Any of them may be hostile.

#include "protocol/documents.hpp"

namespace berm::inspect {

// Gives a document that a list names, its digest checked.
using DocumentReader = std::function<Result<std::string>(const Blob&)>;

// Takes a manifest, or a list that leads to one for this machine. `tag` picks among the images of a layout.
Result<ImageManifest> find_manifest(const std::string& text, const std::string& tag, const DocumentReader& read);
// Like find_manifest, for the manifest.json of `docker save`.
Result<ImageManifest> find_saved_manifest(const std::string& text, const std::string& tag, const DocumentReader& read);

// An image for another kind of machine is an error.
Result<ImageConfig> parse_image_config(const std::string& config);

// The command of a health check's `test`, as images and Compose write it. Nothing where none is given.
std::optional<Strings> health_command(const Strings& test);

}  // namespace berm::inspect
