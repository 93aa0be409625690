#include "pod/packer.hpp"

// The newer interface would link and start all of OpenSSL.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/tree.hpp"

namespace berm::pod {
namespace {

using protocol::Put;

Result<> pack_beneath(const Fd& parent, const std::string& name, const Path& path, Times times, const Sink& sink) {
    auto status = status_of(parent, name);
    if (!status) return system_failure("read", name);
    if (is_whiteout(*status)) return sink(Put{path.str(), Put::Kind::removed});
    if (times == Times::dropped) status->st_mtim = {};
    TRY(pack_entry(parent, name, path, *status, sink));
    if (!S_ISDIR(status->st_mode)) return {};
    const auto folder = TRY(open_beneath(parent, name, O_RDONLY | O_DIRECTORY));
    auto names = TRY(list_folder(folder));
    std::ranges::sort(names);
    for (const auto& inner : names) TRY(pack_beneath(folder, inner, path / inner, times, sink));
    return {};
}

}  // namespace

Sink sink_into(protocol::Link& link, Duration patience) {
    return [&link, patience](const protocol::Message& message) {
        link.send(message);
        return link.flush(patience);
    };
}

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

Result<> pack_tree(const Path& source, Times times, const Sink& sink) {
    TRY(pack_beneath(TRY(open_file(source.parent(), O_PATH | O_DIRECTORY)), source.name(), {}, times, sink));
    return sink(protocol::Done{});
}

struct TreeDigest::State : SHA256_CTX {};

TreeDigest::TreeDigest() : state_(std::make_shared<State>()) {
    SHA256_Init(state_.get());
}

std::string TreeDigest::add(const protocol::Message& message) {
    std::string frame;
    protocol::encode(message, frame);
    SHA256_Update(state_.get(), frame.data(), frame.size());
    return frame;
}

std::string TreeDigest::finish() {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), state_.get());
    return to_hex(digest);
}

}  // namespace berm::pod
