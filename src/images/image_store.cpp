#include "images/image_store.hpp"

#include <fcntl.h>

#include <map>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "images/engine.hpp"
#include "images/packed_image.hpp"
#include "images/tools.hpp"

namespace berm::images {
namespace {

// Raise this when images are unpacked differently or ImageConfig changes, so that the old ones are not reused.
constexpr const char* unpacked_format = "2";

constexpr std::size_t most_top_names = 100;

std::string label_of(const ImageWish& wish) {
    return wish.build ? wish.build->dockerfile.str() : wish.source;
}

Path name_file(const Path& data, const Strings& key) {
    return data / "image-names" / digest_of({unpacked_format, digest_of(key)});
}

Result<ImageConfig> read_config(const Path& file) {
    protocol::FrameReader frames;
    frames.feed(TRY(read_file(file)));
    const auto stored = frames.next<protocol::FromInspect>().value_or(std::nullopt);
    if (const auto* config = stored ? std::get_if<ImageConfig>(&*stored) : nullptr) return *config;
    return fail("{} is damaged. `berm gc --all` removes it", file);
}

}  // namespace

Result<std::string> whole_config_of(const Image& image) {
    return read_file(image.layers.back().parent() / "config.json");
}

Result<Image> ImageStore::ensure(const ImageWish& wish) {
    return ensure_with(wish, std::bind_front(&ImageStore::find, this));
}

Result<Image> ImageStore::ensure_built(const ImageWish& wish, const Strings& key,
                                       const std::function<Result<>(const Path&)>& build) {
    return ensure_with(wish, [&](const ImageWish& bounded, const Path& scratch) {
        return remembered({"built", digest_of(key)}, wish.afresh, [&]() -> Result<LayerId> {
            TRY(build(scratch / "layout"));
            return take_folder(scratch / "layout", "", bounded);
        });
    });
}

Result<Image> ImageStore::ensure_with(const ImageWish& wish, const Finder& finder) {
    static std::map<Path, Fd> leases;
    if (!leases.contains(data_)) leases[data_] = TRY(layers_.lease());
    ScratchFolder::remove_stale(layers_.scratch());
    const auto scratch = TRY(ScratchFolder::make_in(layers_.scratch()));
    auto bounded = wish;
    // The image is on disk twice for a while, packed and unpacked.
    bounded.most = std::min(wish.most, Bytes{TRY(free_space(data_)) / 2});
    const auto id = finder(bounded, scratch.path());
    if (!id && id.error().code == too_large) {
        return fail(
            "the image {} is larger than {}{}", label_of(wish), bounded.most,
            bounded.most < wish.most ? ", half of the free space. Free some" : ". Raise that with --image-limit");
    }
    if (!id) return fail("cannot use the image {}: {}", label_of(wish), id.error().message);
    return Image{label_of(wish), {layers_.path_of(*id) / "files"}, TRY(read_config(layers_.path_of(*id) / "config"))};
}

Result<LayerId> ImageStore::find(const ImageWish& wish, const Path& scratch) {
    const auto take_held = [&](const HeldImage& image) {
        return remembered({"held", image.id}, false, [&]() -> Result<LayerId> {
            TRY(save_image(image, scratch / "saved.tar", wish.most));
            return take_archive(scratch / "saved.tar", "", wish, scratch);
        });
    };
    using Kind = ImageSource::Kind;
    const auto source = wish.is_only_a_name
                            ? ImageSource{wish.is_untrusted ? Kind::registry : Kind::anywhere, wish.source}
                            : TRY(ImageSource::parse(wish.source));
    if (source.kind == Kind::docker || source.kind == Kind::podman)
        return take_held(TRY(find_held(source.name, {source.kind == Kind::docker ? "docker" : "podman"})));
    if (source.kind == Kind::file) {
        const auto path = TRY(real_path(source.path));
        if (is_folder(path)) return take_folder(path, source.name, wish);
        const auto status = status_of(path).value_or(FileStatus{});
        const auto stamp =
            fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
        return remembered({"archive", path.str(), source.name, stamp}, wish.afresh,
                          [&] { return take_archive(path, source.name, wish, scratch); });
    }

    const auto name = TRY(ImageName::parse(source.name));
    const Strings key{wish.is_untrusted ? "public" : "registry", name.str()};
    if (source.kind == Kind::anywhere && !wish.afresh && !known_by(key)) {
        if (const auto held = find_held(source.name, engines_in_use())) return take_held(*held);
    }
    return remembered(key, wish.afresh, [&]() -> Result<LayerId> {
        say(fmt::format("fetching {}; it is kept for next time", name.str()));
        const auto fetched =
            download(name, wish.is_untrusted ? Logins::none : Logins::users, scratch / "layout", wish.most);
        if (fetched) return take_folder(scratch / "layout", "", wish);
        if (!wish.is_untrusted) return Failure(fetched.error());
        return Failure(Error{
            fetched.error().message +
                ". Until `berm trust`, a project's image is fetched with no login, and never taken from your engine",
            fetched.error().code});
    });
}

std::optional<LayerId> ImageStore::known_by(const Strings& key) const {
    auto id = contents_of(name_file(data_, key));
    return !id.empty() && layers_.has(id) ? std::optional(std::move(id)) : std::nullopt;
}

Result<LayerId> ImageStore::remembered(const Strings& key, bool afresh, const std::function<Result<LayerId>()>& fetch) {
    if (const auto id = afresh ? std::nullopt : known_by(key)) return *id;
    // Of several tasks that start at once, one fetches.
    const auto turn = TRY(layers_.take_turn(digest_of(key)));
    if (const auto id = afresh ? std::nullopt : known_by(key)) return *id;
    auto id = TRY(fetch());
    const auto file = name_file(data_, key);
    TRY(make_folders(file.parent(), 0700));
    TRY(replace_file(file, id, Durability::cached));
    return id;
}

Result<LayerId> ImageStore::take_folder(const Path& folder, const std::string& tag, const ImageWish& wish) {
    const auto packed = TRY(PackedImage::open(folder, tag));
    auto id = fmt::format("image{}_{}", unpacked_format, packed.identity());
    TRY(layers_.ensure(id, [&](const Path& draft) -> Result<> {
        const auto files = draft / "files";
        TRY(make_folders(files));
        TRY(packed.unpack(files, wish.most, label_of(wish)));
        // Each name at the top becomes a mount.
        if (names_in(files).size() > most_top_names)
            return fail("it has more than {} names at its top", most_top_names);
        if (!exists(files / "etc")) TRY(make_folders(files / "etc"));
        if (!is_real_folder(files / "etc")) return fail("its /etc is not a folder");
        TRY(write_file(draft / "config.json", packed.whole_config()));
        std::string config;
        protocol::encode(protocol::FromInspect(packed.config()), config);
        return write_file(draft / "config", config);
    }));
    return id;
}

Result<LayerId> ImageStore::take_archive(const Path& file, const std::string& tag, const ImageWish& wish,
                                         const Path& scratch) {
    TRY(unpack_archive(file, scratch / "archive", wish.most));
    return take_folder(scratch / "archive", tag, wish);
}

Result<Image> ImageStore::extend(Image image, const Strings& key, const std::function<Result<>(const Path&)>& make) {
    const auto id = "added_" + digest_of({image.layers.front().str(), digest_of(key)});
    if (!layers_.has(id)) {
        const auto turn = TRY(layers_.take_turn(id));
        const auto scratch = TRY(ScratchFolder::make_in(layers_.scratch()));
        if (!layers_.has(id)) TRY(make(scratch.path() / "files"));
        TRY(layers_.ensure(id,
                           [&](const Path& draft) { return move_tree(scratch.path() / "files", draft / "files"); }));
    }
    image.layers.insert(image.layers.begin(), layers_.path_of(id) / "files");
    return image;
}

Result<Path> ImageStore::ensure_unpacked(const Strings& key, bool afresh, Bytes most,
                                         const std::function<Result<>(const Path&)>& fetch) {
    const auto id = remembered(key, afresh, [&]() -> Result<LayerId> {
        const auto scratch = TRY(ScratchFolder::make_in(layers_.scratch()));
        const auto archive = scratch.path() / "archive";
        TRY(fetch(archive));
        auto made =
            "archive_" + digest_of({TRY(sha256_of(TRY(open_file(archive, O_RDONLY | O_NOFOLLOW | O_NONBLOCK))))});
        TRY(layers_.ensure(made, [&](const Path& draft) { return unpack_archive(archive, draft / "files", most); }));
        return made;
    });
    if (!id && id.error().code == too_large) return fail("it is larger than {}", most);
    return layers_.path_of(TRY(id)) / "files";
}

std::size_t ImageStore::prune(bool all) const {
    return layers_.prune(all ? LayerStore::Prune::all_unused : LayerStore::Prune::superseded,
                         [] { return std::set<LayerId>{}; });
}

}  // namespace berm::images
