#include "images/packed_image.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "images/tools.hpp"

namespace berm::images {
namespace {

constexpr Bytes largest_document = mebibytes(4);
constexpr int status_for_too_large = 3;

std::uint64_t size_of_file(const Fd& file) {
    return status_of(file, "").value_or(FileStatus{}).st_size;
}

Result<std::string> read_document(const Fd& file) {
    if (size_of_file(file) > largest_document.count) return fail("one of its documents is over {}", largest_document);
    return read_all(file.get());
}

// Returns the size of what was unpacked. `show` gets how much of the file has been read.
Result<Bytes> unpack_file(const Fd& file, const Path& folder, Bytes most,
                          const std::function<void(std::uint64_t)>& show) {
    const auto ran =
        TRY(run_tool({TRY(find_own_program("berm-unpack")).str(), folder.str(), std::to_string(most.count)}, file,
                     [&]() -> Result<> {
                         show(lseek(file.get(), 0, SEEK_CUR));
                         return {};
                     }));
    if (ran.status == 0) return Bytes{parse_unsigned(ran.output).value_or(0)};
    const auto said = std::string(trim(ran.output + ran.errors));
    return Failure(Error{said.empty() ? fmt::format("berm-unpack ended with status {}", ran.status) : said,
                         ran.status == status_for_too_large ? too_large : 0});
}

}  // namespace

Result<PackedImage> PackedImage::open(const Path& folder, const std::string& tag) {
    PackedImage image;
    image.folder_ = TRY(open_file(folder, O_PATH | O_DIRECTORY));
    const auto read = [&](const Blob& blob) -> Result<std::string> {
        return read_document(TRY(image.open_checked(blob)));
    };
    if (const auto index = image.open_part("index.json")) {
        image.manifest_ = TRY(inspect_manifest({TRY(read_document(*index)), tag}, read));
    } else if (const auto saved = image.open_part("manifest.json")) {
        image.manifest_ = TRY(inspect_manifest({TRY(read_document(*saved)), tag, true}, read));
    } else {
        return fail("it has neither index.json nor manifest.json. Give an OCI layout, or what `docker save` writes");
    }
    image.whole_config_ = TRY(read(image.manifest_.config));
    image.config_ = TRY(inspect_image_config(image.whole_config_));
    return image;
}

Result<Fd> PackedImage::open_part(const Path& path) const {
    // O_PATH, since opening a device may do something.
    const auto found = TRY(open_in_root(folder_, path, O_PATH));
    if (!S_ISREG(status_of(found, "").value_or(FileStatus{}).st_mode)) return fail("its {} is not a file", path);
    return open_file(fmt::format("/proc/self/fd/{}", found.get()), O_RDONLY);
}

Result<Fd> PackedImage::open_checked(const Blob& blob) const {
    auto file = TRY(open_part(blob.path));
    const auto digest = "sha256:" + TRY(sha256_of(file));
    if (!contains(blob.digests, digest))
        return fail("it is damaged: {} should have the digest {}, and has {}", blob.path,
                    blob.digests.front().substr(0, 80), digest);
    TRY(check(lseek(file.get(), 0, SEEK_SET), "read", blob.path.str()));
    return file;
}

std::string PackedImage::identity() const {
    auto digests = manifest_.config.digests;
    for (const auto& layer : manifest_.layers) append(digests, layer.digests);
    return digest_of(digests);
}

Result<> PackedImage::unpack(const Path& root, Bytes most, const std::string& label) const {
    std::uint64_t total = 0;
    for (const auto& layer : manifest_.layers) total += size_of_file(TRY(open_part(layer.path)));
    if (total > most.count) return Failure(Error{"", too_large});
    Progress progress("unpacking " + label);
    std::uint64_t done = 0;
    for (const auto& layer : manifest_.layers) {
        const auto file = TRY(open_checked(layer));
        const auto taken =
            unpack_file(file, root, most, [&](std::uint64_t read) { progress.show(done + read, total); });
        if (!taken)
            return Failure(
                Error{fmt::format("layer {}: {}", &layer - manifest_.layers.data() + 1, taken.error().message),
                      taken.error().code});
        most.count -= std::min(most.count, taken->count);
        done += size_of_file(file);
    }
    return {};
}

Result<> unpack_archive(const Path& file, const Path& folder, Bytes most) {
    const auto archive = TRY(open_file(file, O_RDONLY | O_NONBLOCK));
    if (!S_ISREG(status_of(archive, "").value_or(FileStatus{}).st_mode))
        return fail("it is neither a file nor a folder");
    TRY(make_folders(folder));
    Progress progress("reading " + file.name());
    TRY(unpack_file(archive, folder, most, [&](std::uint64_t read) { progress.show(read, size_of_file(archive)); }));
    return {};
}

}  // namespace berm::images
