#pragma once

// Turns a tree of files into messages, on its way into a sandbox or out of one.

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "protocol/pod_messages.hpp"

namespace berm::transfer {

using Sink = std::function<Result<>(const protocol::TreeMessage&)>;
// The sink waits for the peer after each message, so that no tree piles up in memory.
template <class AnyLink>
Sink sink_into(const AnyLink& link, Duration patience) {
    return [link, patience](const protocol::TreeMessage& message) {
        std::visit([&](const auto& part) { link.send(part); }, message);
        return link.flush(patience);
    };
}

// Sends a file, a link or a folder without its entries. `path` is the receiver's name for `name` in `parent`.
Result<> pack_entry(const Fd& parent, const std::string& name, const Path& path, const FileStatus& status,
                    const Sink& sink);

enum class Times : std::uint8_t { kept, dropped };
// Is given each path beneath the source. A folder that is not wanted is not entered.
using Choice = std::function<bool(const Path&, const FileStatus&)>;
// Sends a whole file or folder, and Done. The same tree always gives the same messages.
Result<> pack_tree(const Path& source, Times times, const Sink& sink, const Choice& is_wanted = {});

// Works out a tree's id from its messages.
class TreeDigest {
public:
    // Returns the message as it goes on the wire.
    std::string add(const protocol::TreeMessage& message);
    std::string finish() { return to_hex(hash_.finish()); }

private:
    Sha256 hash_;
};

}  // namespace berm::transfer
