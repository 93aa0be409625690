#pragma once

// The cache of unpacked images, which all repositories share.

#include "boundary/plan.hpp"
#include "images/registry.hpp"
#include "layers/layer_store.hpp"
#include "protocol/documents.hpp"

namespace berm::images {

struct ImageWish {
    std::string source;  // as --image takes it
    std::optional<ImageBuild> build;
    // A repository chose the image, so it comes from a registry with no login: never from the user's files or engine.
    bool is_untrusted = false;
    bool is_only_a_name = false;  // never a path
    bool afresh = false;
    Bytes most;
};

// The configuration of an image from the store, as its maker wrote it.
Result<std::string> whole_config_of(const Image& image);

// Once a store has given out an image, this process and its forks keep every image from being pruned.
class ImageStore {
public:
    explicit ImageStore(const Path& data) : data_(data), layers_(data / "unpacked", data / "scratch") {}

    Result<Image> ensure(const ImageWish& wish);
    // `build` writes an OCI layout, unless an image is cached under `key`.
    Result<Image> ensure_built(const ImageWish& wish, const Strings& key,
                               const std::function<Result<>(const Path& layout)>& build);
    // Lays one more layer over an image. `make` fills a folder with the layer, unless one is cached under `key`.
    Result<Image> extend(Image image, const Strings& key, const std::function<Result<>(const Path&)>& make);
    // Unpacks the archive that `fetch` writes, unless one is cached under `key`. Returns the folder.
    Result<Path> ensure_unpacked(const Strings& key, bool afresh, Bytes most,
                                 const std::function<Result<>(const Path&)>& fetch);
    // Removes the images that were unused for 30 days, or all unused ones. Returns how many.
    [[nodiscard]] std::size_t prune(bool all) const;

private:
    using Finder = std::function<Result<LayerId>(const ImageWish& bounded, const Path& scratch)>;
    Result<Image> ensure_with(const ImageWish& wish, const Finder& finder);
    Result<LayerId> find(const ImageWish& wish, const Path& scratch);
    Result<LayerId> remembered(const Strings& key, bool afresh, const std::function<Result<LayerId>()>& fetch);
    [[nodiscard]] std::optional<LayerId> known_by(const Strings& key) const;
    Result<LayerId> take_folder(const Path& folder, const std::string& tag, const ImageWish& wish);
    Result<LayerId> take_archive(const Path& file, const std::string& tag, const ImageWish& wish, const Path& scratch);

    Path data_;
    LayerStore layers_;
};

}  // namespace berm::images
