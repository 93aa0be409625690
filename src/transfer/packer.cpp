#include "transfer/packer.hpp"

#include <fcntl.h>

#include "base/tree.hpp"

namespace berm::transfer {
namespace {

using protocol::Put;

Result<> pack_beneath(const Fd& parent, const std::string& name, const Path& path, Times times, const Choice& is_wanted,
                      const Sink& sink) {
    auto status = status_of(parent, name);
    if (!status) return system_failure("read", name);
    if (is_wanted && !is_wanted(path, *status)) return {};
    if (is_whiteout(*status)) return sink(Put{path.str(), Put::Kind::removed});
    if (times == Times::dropped) status->st_mtim = {};
    TRY(pack_entry(parent, name, path, *status, sink));
    if (!S_ISDIR(status->st_mode)) return {};
    const auto folder = TRY(open_beneath(parent, name, O_RDONLY | O_DIRECTORY));
    auto names = TRY(list_folder(folder));
    std::ranges::sort(names);
    for (const auto& inner : names) TRY(pack_beneath(folder, inner, path / inner, times, is_wanted, sink));
    return {};
}

}  // namespace

Result<> pack_entry(const Fd& parent, const std::string& name, const Path& path, const FileStatus& status,
                    const Sink& sink) {
    Put put{.path = path.str(), .mode = static_cast<std::uint16_t>(status.st_mode & 0777)};
    if (S_ISDIR(status.st_mode)) {
        put.kind = Put::Kind::folder;
        return sink(put);
    }
    put.modified = modified_in_nanoseconds(status);
    if (S_ISLNK(status.st_mode)) {
        put.kind = Put::Kind::link;
        put.bytes = TRY(read_link(parent, name));
        return sink(put);
    }
    if (!S_ISREG(status.st_mode)) return {};
    const auto file = TRY(open_beneath(parent, name, O_RDONLY | O_NONBLOCK));
    // No more than was measured, since a running task's file may grow without end.
    auto left = static_cast<std::size_t>(status.st_size);
    const auto next_piece = [&]() -> Result<std::string> {
        auto piece = left == 0 ? "" : TRY(read_some(file.get())).substr(0, left);
        left -= piece.size();
        return piece;
    };
    put.bytes = TRY(next_piece());
    TRY(sink(put));
    for (std::string piece; !(piece = TRY(next_piece())).empty();) TRY(sink(protocol::Content{piece}));
    return {};
}

Result<> pack_tree(const Path& source, Times times, const Sink& sink, const Choice& is_wanted) {
    TRY(pack_beneath(TRY(open_file(source.parent(), O_PATH | O_DIRECTORY)), source.name(), {}, times, is_wanted, sink));
    return sink(protocol::Done{});
}

std::string TreeDigest::add(const protocol::TreeMessage& message) {
    std::string frame;
    protocol::encode(message, frame);
    hash_.add(frame);
    return frame;
}

}  // namespace berm::transfer
