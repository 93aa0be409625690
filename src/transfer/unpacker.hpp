#pragma once

// Writes a tree's messages beneath a folder. The sender is not trusted: no path leaves the folder or follows a link.

#include "transfer/packer.hpp"

namespace berm::transfer {

class Unpacker {
public:
    // What lies beneath one of the `layered` folders is written as an overlay's upper layer.
    Unpacker(const Fd& top, Path place, std::vector<Path> layered = {})
        : top_(top), place_(std::move(place)), layered_(std::move(layered)) {}

    // From now on, as with `cp`, a folder and a file never replace each other, a folder that is there keeps its mode,
    // and what is written has the present time.
    void write_as_copy() { is_copy_ = true; }
    Result<> take(const protocol::TreeMessage& message);

private:
    Result<> put(const protocol::Put& entry);
    void close_file();

    const Fd& top_;
    Path place_;
    std::vector<Path> layered_;
    bool is_copy_ = false;
    // The file that Content goes to.
    Fd file_;
    Fd parent_;
    std::string name_;
    std::int64_t modified_ = 0;
};

// Relative, with no empty, "." or ".." part.
bool is_plain_path(std::string_view path);

// Hands on each message of a stored tree. A tree that lacks its Done is an error.
Result<> replay(const Fd& file, const Sink& sink);

}  // namespace berm::transfer
