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

// The NAME=VALUE entries of an image's configuration. An image for another kind of machine is an error.
Result<Strings> environment_in(const std::string& config);

}  // namespace berm::inspect
