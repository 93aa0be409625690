#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/system.hpp"

namespace berm {
namespace {

std::optional<FileStatus> status_at(int folder, const char* name) {
    FileStatus status{};
    if (os::status_at(folder, name, status) != 0) return {};
    return status;
}

Result<std::string> read_link_at(int folder, const std::string& name) {
    std::array<char, PATH_MAX> text{};
    const auto length = readlinkat(folder, name.c_str(), text.data(), text.size());
    TRY(check(length, "read the link", name));
    return std::string(text.data(), length);
}

}  // namespace

Result<Fd> open_file(const Path& path, int flags, mode_t mode) {
    return own(os::open_at(AT_FDCWD, path.c_str(), flags | O_NOCTTY, mode), "open", path.str());
}

Result<Fd> make_folders_beneath(const Fd& folder, const Path& path) {
    auto opened = open_beneath(folder, path, O_PATH | O_DIRECTORY);
    if (opened || opened.error().code != ENOENT || path.empty()) return opened;
    const auto parent = TRY(make_folders_beneath(folder, path.parent()));
    TRY(check(mkdirat(parent.get(), path.name().c_str(), 0755), "make the folder", path.str()));
    return open_beneath(parent, path.name(), O_PATH | O_DIRECTORY);
}

std::optional<FileStatus> status_of(const Path& path) {
    return status_at(AT_FDCWD, path.c_str());
}

std::optional<FileStatus> status_of(const Fd& folder, const std::string& name) {
    return status_at(folder.get(), name.c_str());
}

std::int64_t modified_in_nanoseconds(const FileStatus& status) {
    constexpr std::int64_t last_second = 9'000'000'000;
    return (status.st_mtim.tv_sec % last_second * 1'000'000'000) + status.st_mtim.tv_nsec;
}

void set_modified(const Fd& folder, const std::string& name, std::int64_t nanoseconds) {
    const timespec time{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    const std::array times{time, time};
    utimensat(folder.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

bool exists(const Path& path) {
    return status_of(path).has_value();
}

bool is_real_folder(const Path& path) {
    return S_ISDIR(status_of(path).value_or(FileStatus{}).st_mode);
}

bool is_folder(const Path& path) {
    FileStatus status{};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Result<Path> real_path(const Path& path) {
    std::array<char, PATH_MAX> resolved{};
    if (realpath(path.c_str(), resolved.data()) == nullptr) return system_failure("find", path.str());
    return Path(resolved.data());
}

Result<std::string> read_link(const Path& path) {
    return read_link_at(AT_FDCWD, path.str());
}

Result<std::string> read_link(const Fd& folder, const std::string& name) {
    return read_link_at(folder.get(), name);
}

Result<Strings> list_folder(const Fd& folder) {
    Strings names;
    for (auto& entry : TRY(list_with_types(folder))) names.push_back(std::move(entry.name));
    return names;
}

Strings names_in(const Path& folder) {
    const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY);
    auto names = opened ? list_folder(*opened).value_or(Strings{}) : Strings{};
    std::ranges::sort(names);
    return names;
}

Result<std::uint64_t> free_space(const Path& path) {
    struct statvfs space{};
    TRY(check(statvfs(path.c_str(), &space), "measure the free space of", path.str()));
    return std::uint64_t{space.f_bavail} * space.f_frsize;
}

Result<std::string> read_file(const Path& path) {
    const auto file = TRY(open_file(path, O_RDONLY));
    auto bytes = read_all(file.get());
    if (!bytes) return system_failure("read", path.str());
    return bytes;
}

std::string contents_of(const Path& path) {
    return read_file(path).value_or("");
}

Result<> write_file(const Path& path, std::string_view bytes, mode_t mode) {
    const auto file = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
    if (!write_all(file.get(), bytes)) return system_failure("write", path.str());
    return {};
}

Result<> place_file(const Path& path, std::string_view bytes, mode_t mode) {
    TRY(make_folders(path.parent()));
    return write_file(path, bytes, mode);
}

Result<> replace_file(const Path& path, std::string_view bytes, Durability durability) {
    const Path draft = path.str() + ".new";
    // Writers take turns at the draft. The one before may have given it the file's name meanwhile.
    Fd file;
    for (bool is_draft = false; !is_draft;) {
        file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600));
        TRY(check(TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)), "lock", draft.str()));
        FileStatus held{};
        TRY(check(fstat(file.get(), &held), "write", draft.str()));
        is_draft = status_of(draft).value_or(FileStatus{}).st_ino == held.st_ino;
        if (is_draft && held.st_size != 0) TRY(check(ftruncate(file.get(), 0), "write", draft.str()));
    }
    if (!write_all(file.get(), bytes)) return system_failure("write", draft.str());
    if (durability == Durability::on_disk) TRY(check(fdatasync(file.get()), "write", draft.str()));
    return check(rename(draft.c_str(), path.c_str()), "write", path.str());
}

Result<> make_folders(const Path& path, mode_t mode) {
    if (path.empty() || mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
    if (errno == ENOENT) {
        TRY(make_folders(path.parent(), mode));
        if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
    }
    return system_failure("make the folder", path.str());
}

Result<MappedFile> MappedFile::open(const Path& path) {
    const auto file = TRY(open_file(path, O_RDONLY));
    const auto size = static_cast<std::size_t>(status_of(file, "").value_or(FileStatus{}).st_size);
    MappedFile mapped;
    if (size == 0) return mapped;
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) return system_failure("read", path.str());
    mapped.start_ = {static_cast<char*>(start), [size](char* bytes) { munmap(bytes, size); }};
    mapped.size_ = size;
    return mapped;
}

Result<Fd> locked_file(const Path& path) {
    auto file = TRY(open_file(path, O_RDWR | O_CREAT));
    TRY(check(TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)), "lock", path.str()));
    return file;
}

}  // namespace berm
