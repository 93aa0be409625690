#pragma once

#include "base/files.hpp"
#include "protocol/link.hpp"

// Trees of files as messages, for a pod and from it.
namespace berm::pod {

using Sink = std::function<Result<>(const protocol::Message&)>;
// It waits for the peer, so that no tree piles up in memory.
Sink sink_into(protocol::Link& link, Duration patience);

// Sends a file, a link or a folder without its entries. `parent` holds it, and `path` is what the receiver calls it.
Result<> pack_entry(const Fd& parent, const std::string& name, const Path& path, const FileStatus& status,
                    const Sink& sink);

enum class Times : std::uint8_t { kept, dropped };
// Sends a whole file or folder, and Done. The same tree always gives the same messages.
Result<> pack_tree(const Path& source, Times times, const Sink& sink);

// Works out a tree's id from its messages.
class TreeDigest {
public:
    TreeDigest();
    // Returns the message as it goes on the wire.
    std::string add(const protocol::Message& message);
    std::string finish();

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace berm::pod
