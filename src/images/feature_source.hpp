#pragma once

// Downloads a devcontainer's feature, from a registry or a URL.

#include "images/image_store.hpp"

namespace berm::images {

constexpr Bytes largest_feature = mebibytes(256);

// Returns the folder of the feature's files, which is named by their digest. `pin` is empty, or the digest that the
// feature's manifest or tarball must have.
Result<Path> fetch_feature(ImageStore& store, const FeatureWish& feature, const std::string& pin, Logins logins,
                           bool afresh);

}  // namespace berm::images
