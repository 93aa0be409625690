#pragma once

// One side of a folder that a task shares with its containers. The two sides tell each other what has changed.

#include <map>

#include "base/files.hpp"
#include "helpers/guest/containers/containers.hpp"

namespace berm::guest {

using SendFile = std::function<Result<>(const protocol::SharedFile&)>;

// Sends the file in pieces.
Result<> send_shared_file(const Fd& file, protocol::SharedFile entry, const SendFile& send);
protocol::SharedFile entry_for(const Path& path, const FileStatus& status);

class SharedFolder {
public:
    SharedFolder(Path top, Side side) : top_(std::move(top)), side_(side) {}

    Result<> send_changes(const SendFile& send);
    // Where both sides have changed a file, the sandbox's version stays.
    Result<> take_change(const protocol::SharedFile& change);

private:
    struct Stamp {
        mode_t mode = 0;  // 0 where nothing is there
        off_t size = 0;
        std::int64_t modified = 0;
        ino_t inode = 0;

        static Stamp of(const std::optional<FileStatus>& status);
        bool operator==(const Stamp&) const = default;
    };
    using Listing = std::map<Path, FileStatus>;

    Result<> send_entry(const Fd& top, const Path& path, const FileStatus& status, const SendFile& send);
    Result<> put(const Fd& folder, const std::string& name, const protocol::SharedFile& change);
    Result<> take_piece(const Fd& folder, const protocol::SharedFile& change);

    Path top_;
    Side side_;
    std::map<Path, Stamp> known_;  // what both sides have
    Fd arriving_;                  // a file takes its name only once it is whole
    bool is_within_file_ = false;
};

}  // namespace berm::guest
