#pragma once

// Opening, examining, reading and writing single files and folders.

#include <sys/stat.h>

#include <memory>

#include "base/fd.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

using FileStatus = struct stat;

Result<Fd> open_file(const Path& path, int flags, mode_t mode = 0600);
// Makes the file if need be, and waits for its lock, which lasts as long as the descriptor.
Result<Fd> locked_file(const Path& path);
// Opens a relative path that may pass through no link and may not leave `folder`.
Result<Fd> open_beneath(const Fd& folder, const Path& path, int flags, mode_t mode = 0);
// Opens a path as a process would whose root is `folder`: links are followed, and none leads out.
Result<Fd> open_in_root(const Fd& folder, const Path& path, int flags);
// Makes and opens a folder and its parents. As in open_beneath, the path may pass through no link.
Result<Fd> make_folders_beneath(const Fd& folder, const Path& path);

// Of these, only is_folder follows a link at the end of the path.
std::optional<FileStatus> status_of(const Path& path);
std::optional<FileStatus> status_of(const Fd& folder, const std::string& name);
bool exists(const Path& path);
bool is_real_folder(const Path& path);
bool is_folder(const Path& path);

// Since 1970. A time that is too far away to count wraps around.
std::int64_t modified_in_nanoseconds(const FileStatus& status);
// Does not follow a link.
void set_modified(const Fd& folder, const std::string& name, std::int64_t nanoseconds);

Result<Path> real_path(const Path& path);
Result<std::string> read_link(const Path& path);
Result<std::string> read_link(const Fd& folder, const std::string& name);
Result<Strings> list_folder(const Fd& folder);
struct FolderEntry {
    std::string name;
    unsigned char type = 0;  // DT_DIR and so on; DT_UNKNOWN on some file systems
};
Result<std::vector<FolderEntry>> list_with_types(const Fd& folder);
// Sorted; empty where the folder is missing.
Strings names_in(const Path& folder);
Result<std::uint64_t> free_space(const Path& path);

Result<std::string> read_file(const Path& path);
// Empty where the file cannot be read.
std::string contents_of(const Path& path);
Result<> write_file(const Path& path, std::string_view bytes, mode_t mode = 0644);
// Writes a file and whatever folders it needs.
Result<> place_file(const Path& path, std::string_view bytes, mode_t mode = 0644);

struct PlannedFile {
    Path path;
    std::string content;
    mode_t mode = 0644;
};

enum class Durability : std::uint8_t { cached, on_disk };
// Readers see the old content or the new, never a part, even where several processes write at once.
Result<> replace_file(const Path& path, std::string_view bytes, Durability durability);

Result<> make_folders(const Path& path, mode_t mode = 0755);

// Reads a file through mmap, without copying. Nothing may shorten the file meanwhile.
class MappedFile {
public:
    static Result<MappedFile> open(const Path& path);
    [[nodiscard]] std::string_view bytes() const { return {start_.get(), size_}; }

private:
    std::shared_ptr<char> start_;
    std::size_t size_ = 0;
};

}  // namespace berm
