#include "helpers/docker/upload.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "helpers/docker/routes.hpp"

namespace berm::docker {
namespace {

constexpr std::uint64_t most_attributes = 65536;

Failure refuse_upload(std::string_view what) {
    return reject(status::forbidden, "a task cannot copy {} into a container or a build", what);
}

// The engine would decompress such an archive first, and find other entries.
bool looks_compressed(std::string_view start) {
    return std::ranges::any_of(std::array{"\x1f\x8b", "BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"},
                               [&](const char* magic) { return start.starts_with(magic); }) ||
           start.substr(1).starts_with("*M\x18");
}

Result<std::uint64_t> size_in(std::string_view header) {
    constexpr std::string_view padding(" \0", 2);
    auto digits = header.substr(124, 12);
    digits.remove_prefix(std::min(digits.find_first_not_of(padding), digits.size()));
    digits = digits.substr(0, digits.find_last_not_of(padding) + 1);
    std::uint64_t size = 0;
    if (std::from_chars(digits.begin(), digits.end(), size, 8).ptr != digits.end())
        return refuse_upload("what is not a plain tar archive");
    return size;
}

}  // namespace

UploadScreen::UploadScreen(Take take) : take_(std::move(take)) {}

UploadScreen::~UploadScreen() {
    if (inflater_) inflateEnd(inflater_.get());
}

Result<> UploadScreen::feed(std::string_view bytes) {
    if (!std::exchange(has_begun_, true) && bytes.starts_with('\x1f')) {
        inflater_ = std::make_unique<z_stream>();
        if (inflateInit2(inflater_.get(), MAX_WBITS + 16) != Z_OK) return fail("there is no memory to unpack it");
    }
    if (!inflater_) return feed_plain(bytes);
    std::string input(bytes);
    std::array<char, 16384> plain{};
    inflater_->next_in = reinterpret_cast<Bytef*>(input.data());
    inflater_->avail_in = static_cast<uInt>(bytes.size());
    for (inflater_->avail_out = 0; inflater_->avail_out == 0;) {
        inflater_->next_out = reinterpret_cast<Bytef*>(plain.data());
        inflater_->avail_out = plain.size();
        const int outcome = inflate(inflater_.get(), Z_NO_FLUSH);
        if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR)
            return refuse_upload("a damaged archive");
        TRY(feed_plain({plain.data(), plain.size() - inflater_->avail_out}));
    }
    return {};
}

Result<> UploadScreen::feed_plain(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto piece = bytes.substr(0, content_left_ != 0 ? content_left_ : wanted_ - held_.size());
        bytes.remove_prefix(piece.size());
        if (content_left_ != 0) {
            content_left_ -= piece.size();
            TRY(take_(piece));
        } else if (held_.append(piece).size() == wanted_) {
            TRY(take_header());
            TRY(take_(std::exchange(held_, {})));
        }
    }
    return {};
}

Result<> UploadScreen::take_header() {
    wanted_ = block;
    if (std::exchange(holds_attributes_, false)) {
        const bool moves_end = mentions(held_, " size=") || mentions(held_, " GNU.sparse");
        return moves_end ? refuse_upload("a sparse file, or one of 8G") : Result<>{};
    }
    if (!std::exchange(has_passed_header_, true) && looks_compressed(held_))
        return refuse_upload("what is not a plain tar archive");
    const auto size = TRY(size_in(held_));
    const auto padded = (size + block - 1) / block * block;
    const char type = held_[156];
    if (type == 'x' && size != 0 && size <= most_attributes) {
        holds_attributes_ = true;
        wanted_ = padded;
    } else if (type == '0' || type == 'L' || type == 'K') {  // a file, or a long name
        content_left_ = padded;
    } else if (size != 0 || !contains(std::array{'\0', '1', '2', '5'}, type)) {
        return refuse_upload("devices, or anything but files, folders and links,");
    }
    return {};
}

}  // namespace berm::docker
