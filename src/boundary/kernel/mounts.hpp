#pragma once

// A sandbox's root file system as a list of records, and the function that builds and enters it.

#include <cstdint>
#include <functional>
#include <variant>

#include "base/fd.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::confine {

enum class Access : std::uint8_t { read_only, writable, device };

struct Folder {};
struct Link {
    std::string text;
};
struct File {
    std::string content;
    mode_t mode = 0644;
};
// Mounted over a file that an earlier mount shows.
struct Replacement {
    SharedText content;
};
struct Bind {
    Path source;
    Access access = Access::read_only;
};
// Makes what an earlier mount shows read-only. A mount point cannot be removed or renamed either.
struct Freeze {};
struct Tmpfs {
    std::string options;
    Access access = Access::writable;
};
struct Proc {};
struct Terminals {};
struct Overlay {
    std::vector<Path> lower;   // topmost first
    std::vector<Path> hidden;  // covered with whiteouts
    Path upper;                // empty makes it read-only
    Path work;
    std::vector<std::pair<Path, File>> added;  // on top of the lower layers
    bool honours_sync = false;
};

struct Mount {
    Path target;
    std::variant<Folder, Link, File, Replacement, Bind, Freeze, Tmpfs, Proc, Terminals, Overlay> what;
    bool optional = false;  // failing leaves the target empty or as it was
};

// A detached mount that stands in for a host path which this process could not reach, or not use, by itself.
struct View {
    Path path;
    Fd tree;
};

// What an overlay's failure carries as its code, so that the caller can fall back to a copy.
constexpr int overlay_refused = -1;

// Builds the root and makes it this process's own; nothing else stays mounted. The process must be in a new mount
// namespace, and for a Proc in a new PID namespace too. Returns the targets of the optional mounts that failed.
// `await_writable` is called once, before any writable source is used.
Result<std::vector<Path>> enter_root(const std::vector<Mount>& mounts, const std::vector<View>& views,
                                     const std::function<Result<>()>& await_writable = {});

}  // namespace berm::confine
