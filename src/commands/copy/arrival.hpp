#pragma once

// Writes a tree that a task sent to a place of the host that the user named. The tree is hostile, so it gathers in a
// scratch folder, and is moved into place only once all of it has come and nothing is in its way.

#include "base/tree.hpp"
#include "transfer/unpacker.hpp"

namespace berm::cli {

// For a link at `path` in a copied tree: whether its target stays in the tree, whatever the tree's other links are.
bool stays_in_tree(const Path& path, std::string_view target);

class Arrival {
public:
    enum class Replaces : std::uint8_t { only_the_named_file, any_file };

    // `send` gives the tree to a sink. `destination` is absolute, and is where the tree's top goes. Returns the paths
    // that were left out.
    static Result<Strings> receive(const Path& destination, Replaces replaces,
                                   const std::function<Result<>(const transfer::Sink&)>& send);

private:
    Arrival(const Fd& scratch, std::uint64_t room);
    Result<> take(protocol::TreeMessage message);
    Result<> count(std::uint64_t bytes);
    Result<> leave_out_git_directories(const Path& tree);

    const Fd& scratch_;
    transfer::Unpacker unpacker_;
    std::uint64_t room_;
    mode_t umask_;
    std::uint64_t entries_ = 0;
    bool is_skipping_ = false;
    bool is_whole_ = false;
    Strings left_out_;
    std::vector<Path> with_head_;  // the folders that may be git directories under another name
};

}  // namespace berm::cli
