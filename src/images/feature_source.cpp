#include "images/feature_source.hpp"

#include <fcntl.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "images/packed_image.hpp"

namespace berm::images {
namespace {

// A feature is an artifact of one layer. skopeo has checked each digest.
Result<> download_artifact(const std::string& id, const std::string& pin, Logins logins, const Path& archive) {
    const auto layout = archive.parent() / "layout";
    auto name = TRY(ImageName::parse(id));
    if (name.digest.empty()) name.digest = pin;
    TRY(download(name, logins, layout, largest_feature));
    const auto place_of = [&](const Blob& blob) -> Result<Path> {
        if (blob.digests.empty() || !is_sha256(blob.digests.front())) return fail("its manifest has a bad digest");
        return layout / "blobs/sha256" / cut(blob.digests.front(), ':').second;
    };
    const auto read = [&](const Blob& blob) -> Result<std::string> { return read_file(TRY(place_of(blob))); };
    const auto manifest = TRY(inspect_manifest({TRY(read_file(layout / "index.json"))}, read));
    if (manifest.layers.size() != 1) return fail("it has {} layers, and a feature has one", manifest.layers.size());
    return move_tree(TRY(place_of(manifest.layers.front())), archive);
}

Result<> download_tarball(const std::string& url, const std::string& pin, Logins logins, const Path& archive) {
    TRY(download_file(url, logins, archive, largest_feature));
    if (pin.empty() || pin == "sha256:" + TRY(sha256_of(TRY(open_file(archive, O_RDONLY))))) return {};
    return fail("it does not have the digest that devcontainer-lock.json gives, {}", pin);
}

}  // namespace

Result<Path> fetch_feature(ImageStore& store, const FeatureWish& feature, const std::string& pin, Logins logins,
                           bool afresh) {
    const Strings key{"feature", feature.id, pin, logins == Logins::none ? "public" : "registry"};
    return store.ensure_unpacked(key, afresh, largest_feature, [&](const Path& archive) {
        say(fmt::format("fetching {}; it is kept for next time", feature.id));
        return (feature.is_url() ? download_tarball : download_artifact)(feature.id, pin, logins, archive);
    });
}

}  // namespace berm::images
