#pragma once

// Checks and unpacks an image in a folder: an OCI layout, or what `docker save` writes.

#include "boundary/helper/inspect.hpp"

namespace berm::images {

class PackedImage {
public:
    static Result<PackedImage> open(const Path& folder, const std::string& tag);

    // A digest that changes with anything that the image holds.
    [[nodiscard]] std::string identity() const;
    [[nodiscard]] const ImageConfig& config() const { return config_; }
    [[nodiscard]] const std::string& whole_config() const { return whole_config_; }
    // No layer is read before its digest is checked.
    Result<> unpack(const Path& root, Bytes most, const std::string& label) const;

private:
    [[nodiscard]] Result<Fd> open_part(const Path& path) const;
    [[nodiscard]] Result<Fd> open_checked(const Blob& blob) const;

    Fd folder_;
    ImageManifest manifest_;
    ImageConfig config_;
    std::string whole_config_;
};

Result<> unpack_archive(const Path& file, const Path& folder, Bytes most);

}  // namespace berm::images
