#include "helpers/unpack/extractor.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>
#include <set>

#include "base/tree.hpp"

namespace berm::unpack {
namespace {

constexpr std::string_view whiteout_prefix = ".wh.";
constexpr std::string_view opaque_mark = ".wh..wh..opq";
// An empty file costs an inode, and those run out too.
constexpr std::uint64_t cost_of_entry = 4096;
constexpr std::size_t deepest = 256;

Result<Path> relative_path(const char* name) {
    if (name == nullptr) return fail("an entry's name cannot be read");
    Path path;
    const auto parts = split(name, '/');
    if (parts.size() > deepest) return fail("an entry is more than {} folders deep", deepest);
    for (const auto part : parts) {
        if (part == "..") return fail("the entry {} leads out of the image", std::string_view(name).substr(0, 200));
        if (part != ".") path = path / part;
    }
    return path;
}

Result<> remove_from(const Fd& parent, const std::string& name) {
    TRY(check(fchdir(parent.get()), "remove", name));
    return remove_tree("./" + name);
}

class Extractor {
public:
    Extractor(const Fd& root, Bytes most) : root_(root), most_(most) {}

    Result<Bytes> run(int input) {
        // With any other filter or format, libarchive might start a program.
        for (const auto support :
             {archive_read_support_filter_gzip, archive_read_support_filter_zstd, archive_read_support_filter_xz,
              archive_read_support_filter_bzip2, archive_read_support_format_tar})
            support(reader_.get());
        if (archive_read_open_fd(reader_.get(), input, mebibytes(1).count) != ARCHIVE_OK) return damaged();
        while (true) {
            archive_entry* entry = nullptr;
            const int outcome = archive_read_next_header(reader_.get(), &entry);
            if (outcome == ARCHIVE_EOF) return taken_;
            if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return damaged();
            TRY(take(entry));
        }
    }

private:
    [[nodiscard]] Failure damaged() const {
        const char* reason = archive_error_string(reader_.get());
        return fail("it is not a whole tar archive ({})", reason != nullptr ? reason : "it ends early");
    }

    Result<> charge(std::uint64_t bytes) {
        taken_.count += std::min(bytes, most_.count) + cost_of_entry;
        return taken_ > most_ ? Failure(Error{"it is too large", EFBIG}) : Result<>{};
    }

    Result<Fd> folder_at(const Path& path) {
        auto opened = open_in_root(root_, path, O_RDONLY | O_DIRECTORY);
        if (opened || opened.error().code != ENOENT || path.empty()) return opened;
        const auto parent = TRY(folder_at(path.parent()));
        TRY(charge(0));
        TRY(check(mkdirat(parent.get(), path.name().c_str(), 0755), "make the folder", path.str()));
        return open_beneath(parent, path.name(), O_RDONLY | O_DIRECTORY);
    }

    // The mark may follow entries of its own layer, which stay.
    Result<> remove_older(const Fd& folder, const Path& path) {
        for (const auto& name : TRY(list_folder(folder))) {
            if (!written_.contains(path / name)) {
                TRY(remove_from(folder, name));
            } else if (const auto inner = open_beneath(folder, name, O_RDONLY | O_DIRECTORY)) {
                TRY(remove_older(*inner, path / name));
            }
        }
        return {};
    }

    Result<> take(archive_entry* entry) {
        const auto path = TRY(relative_path(archive_entry_pathname(entry)));
        const auto size = static_cast<std::uint64_t>(std::max<std::int64_t>(archive_entry_size(entry), 0));
        // The entry's name is kept in memory, so it is charged too.
        TRY(charge(size + path.str().size()));
        if (path.empty()) return {};
        const auto name = path.name();
        const auto parent = TRY(folder_at(path.parent()));
        if (name == opaque_mark) return remove_older(parent, path.parent());
        if (name.starts_with(whiteout_prefix)) {
            const auto gone = name.substr(whiteout_prefix.size());
            if (gone.empty() || gone == "." || gone == "..") return fail("the entry {} leads out of its folder", path);
            return written_.contains(path.parent() / gone) ? Result<>{} : remove_from(parent, gone);
        }
        for (auto place = path; !place.empty() && written_.insert(place).second;) place = place.parent();

        const auto type = archive_entry_hardlink(entry) != nullptr ? 0 : archive_entry_filetype(entry);
        const auto present = status_of(parent, name);
        if (present && !(type == AE_IFDIR && S_ISDIR(present->st_mode))) TRY(remove_from(parent, name));
        const mode_t mode = archive_entry_perm(entry) & 0777;
        if (type == 0) return link(TRY(relative_path(archive_entry_hardlink(entry))), parent, name);
        if (type == AE_IFREG)
            return write(entry, TRY(open_beneath(parent, name, O_WRONLY | O_CREAT | O_EXCL, mode | S_IRUSR | S_IWUSR)));
        if (const char* text = archive_entry_symlink(entry); type == AE_IFLNK && text != nullptr)
            return check(symlinkat(text, parent.get(), name.c_str()), "make the link", path.str());
        if (type != AE_IFDIR) return {};
        mkdirat(parent.get(), name.c_str(), S_IRWXU);
        return check(fchmod(TRY(open_beneath(parent, name, O_RDONLY | O_DIRECTORY)).get(), mode | S_IRWXU),
                     "set the mode of", path.str());
    }

    Result<> link(const Path& original, const Fd& parent, const std::string& name) {
        const auto folder = TRY(open_in_root(root_, original.parent(), O_PATH | O_DIRECTORY));
        return check(linkat(folder.get(), original.name().c_str(), parent.get(), name.c_str(), 0), "link to",
                     original.str());
    }

    Result<> write(archive_entry* entry, const Fd& file) {
        const auto size = archive_entry_size(entry);
        while (true) {
            const void* bytes = nullptr;
            std::size_t count = 0;
            std::int64_t offset = 0;
            const int outcome = archive_read_data_block(reader_.get(), &bytes, &count, &offset);
            if (outcome == ARCHIVE_EOF) break;
            if (outcome != ARCHIVE_OK || offset < 0 || offset > size - static_cast<std::int64_t>(count))
                return damaged();
            TRY(check(lseek(file.get(), offset, SEEK_SET), "write a file"));
            TRY(write_all(file.get(), {static_cast<const char*>(bytes), count}));
        }
        TRY(check(ftruncate(file.get(), size), "write a file"));
        // Python compares a source's time with that in its compiled file.
        const timespec time{archive_entry_mtime(entry), 0};
        const std::array times{time, time};
        futimens(file.get(), times.data());
        return {};
    }

    const Fd& root_;
    Bytes most_;
    Bytes taken_;
    std::set<Path> written_;
    std::unique_ptr<archive, decltype(&archive_read_free)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

Result<Bytes> extract(int archive, const Fd& root, Bytes most) {
    return Extractor(root, most).run(archive);
}

}  // namespace berm::unpack
