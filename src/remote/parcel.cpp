#include "remote/parcel.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/units.hpp"

namespace berm::remote {
namespace {

using namespace protocol;

constexpr std::size_t lfs_id_size = 64;

std::uint64_t size_of(const Path& file) {
    return status_of(file).value_or(FileStatus{}).st_size;
}

Result<> store_pack(const Repository& repository, const Path& file) {
    // As for `git fetch`, a few objects are not worth a pack of their own.
    constexpr std::uint32_t most_unpacked = 100;
    constexpr std::size_t header_size = 12;
    const auto mapped = TRY(MappedFile::open(file));
    if (mapped.bytes().size() < header_size) return fail("a pack of git objects is cut short");
    const auto count = from_big_endian(mapped.bytes().substr(8, 4));
    if (count == 0) return {};
    Strings command{"index-pack", "--stdin", "--fix-thin"};
    if (repository.config.is_partial_clone()) {
        command.emplace_back("--promisor");
    } else if (count <= most_unpacked) {
        command = {"unpack-objects", "-q"};
    }
    TRY(output_of(TRY(repository.git.start(command, TRY(open_file(file, O_RDONLY)))).finish(), command.front()));
    return {};
}

Result<> store_large_file(const Repository& repository, const Path& file, const std::string& id) {
    if (TRY(sha256_of(TRY(open_file(file, O_RDONLY)))) != id)
        return fail("an LFS file is not what its name says: {}", id.substr(0, lfs_id_size));
    const auto place = large_file_path(repository, id);
    if (exists(place)) return {};
    // The repository may be on another disk.
    const Path draft = fmt::format("{}-{}", place, random_hex(4));
    TRY(make_folders(place.parent()));
    TRY(copy_tree(file, draft));
    return move_tree(draft, place);
}

}  // namespace

Result<Strings> present_among(const Git& git, const Strings& revisions) {
    if (revisions.empty()) return Strings{};
    const auto answers = TRY(git.run({"cat-file", "--batch-check", "--buffer"}, join(revisions, "\n") + "\n"));
    const auto lines = split(answers, '\n');
    if (lines.size() != revisions.size()) return fail("git did not say which objects it has");
    Strings present;
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (!lines[at].ends_with(" missing")) present.push_back(revisions[at]);
    }
    return present;
}

Strings missing_from(const Strings& held, const Strings& wanted) {
    std::set missing(wanted.begin(), wanted.end());
    for (const auto& one : held) missing.erase(one);
    return {missing.begin(), missing.end()};
}

std::string range_of(const Strings& wanted, const Strings& held) {
    std::string range;
    for (const auto& revision : wanted) range += revision + "\n";
    for (const auto& revision : held) range += "^" + revision + "\n";
    return range;
}

Path large_file_path(const Repository& repository, const std::string& id) {
    return repository.common_directory / "lfs/objects" / id.substr(0, 2) / id.substr(2, 2) / id;
}

Result<Path> ParcelFiles::new_file() {
    if (!folder_) {
        ScratchFolder::remove_stale(scratch_);
        folder_.emplace(TRY(ScratchFolder::make_in(scratch_)));
    }
    return folder_->path() / std::to_string(packs_.size() + large_files_.size());
}

Result<> ParcelFiles::add_pack(const Repository& repository, const Strings& wanted, const Strings& held) {
    Strings command{"pack-objects", "--quiet", "--stdout", "--delta-base-offset"};
    auto input = range_of(wanted, held);
    if (repository.config.is_partial_clone()) {
        // Only rev-list passes over a missing tree. The pack is not thin, since the other end may lack a delta's base.
        input = TRY(repository.git.run({"rev-list", "--objects", "--missing=allow-promisor", "--stdin"}, input));
    } else {
        // The quarantine walks the range as rev-list does, and must find all of it in the pack.
        append(command, {"--revs", "--thin", "--no-sparse", "--no-use-bitmap-index"});
    }
    const auto path = TRY(new_file());
    const auto file = TRY(open_file(path, O_WRONLY | O_CREAT));
    Result<> written;
    auto packing = TRY(repository.git.start(command, input));
    TRY(output_of(packing.finish([&](std::string_view bytes) {
        if (written) written = write_all(file.get(), bytes);
    }),
                  command.front()));
    TRY(written);
    packs_.push_back(path);
    parcel_.pack_sizes.push_back(size_of(path));
    return {};
}

void ParcelFiles::add_large_file(const Repository& repository, const std::string& id) {
    large_files_.push_back(large_file_path(repository, id));
    parcel_.large_files.push_back({id, size_of(large_files_.back())});
}

std::uint64_t ParcelFiles::size() const {
    // Each is capped, so that the sizes that a rig claims cannot wrap around.
    constexpr std::uint64_t huge = std::uint64_t{1} << 38U;
    std::uint64_t total = 0;
    for (const auto size : parcel_.pack_sizes) total += std::min(size, huge);
    for (const auto& file : parcel_.large_files) total += std::min(file.size, huge);
    return total;
}

Result<> ParcelFiles::send(const std::function<Result<>(Content)>& send_piece) const {
    for (const auto* paths : {&packs_, &large_files_}) {
        for (const auto& path : *paths) {
            const auto file = TRY(open_file(path, O_RDONLY));
            for (std::string piece; !(piece = TRY(read_some(file.get()))).empty();) TRY(send_piece({std::move(piece)}));
        }
    }
    return {};
}

Result<> ParcelFiles::receive(const Parcel& parcel, const std::function<Result<Content>()>& next_piece) {
    parcel_ = parcel;
    if (parcel.pack_sizes.empty() && parcel.large_files.empty()) return {};
    // It is there twice until it has been stored.
    if (const Bytes room{TRY(free_space(TRY(new_file()).parent())) / 2}; size() > room.count)
        return fail("{} of git objects need more room than {} has. Free some space there", Bytes{size()}, scratch_);
    const auto receive_file = [&](std::uint64_t left, std::vector<Path>& paths) -> Result<> {
        const auto file = TRY(open_file(paths.emplace_back(TRY(new_file())), O_WRONLY | O_CREAT, 0644));
        while (left > 0) {
            const auto piece = TRY(next_piece()).bytes;
            if (piece.size() > left) return fail("a file is longer than was announced");
            TRY(write_all(file.get(), piece));
            left -= piece.size();
        }
        return {};
    };
    for (const auto size : parcel.pack_sizes) TRY(receive_file(size, packs_));
    for (const auto& file : parcel.large_files) TRY(receive_file(file.size, large_files_));
    return {};
}

Result<> ParcelFiles::store_in(const Repository& repository) const {
    for (std::size_t at = 0; at < large_files_.size(); ++at)
        TRY(store_large_file(repository, large_files_[at], parcel_.large_files[at].id));
    for (const auto& pack : packs_) TRY(store_pack(repository, pack));
    return {};
}

}  // namespace berm::remote
