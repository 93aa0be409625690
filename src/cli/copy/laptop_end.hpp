#pragma once

// The rig's side of a `berm cp` that was typed on a laptop. The tree gathers here first, so a broken link never leaves
// half of it in a task, and a task's failure never leaves half of it on the way.

#include "commands/copy/host_end.hpp"
#include "remote/laptop_link.hpp"

namespace berm::cli {

// A whole tree, in a file that has no name.
class GatheredTree {
public:
    static Result<GatheredTree> from(const Path& scratch, const TreeSource& tree);
    [[nodiscard]] Result<> give_to(const transfer::Sink& sink) const;

private:
    explicit GatheredTree(Fd file) : file_(std::move(file)) {}
    Fd file_;
};

struct LaptopsTree {
    protocol::CopySource source;
    GatheredTree tree;
};

Withheld with_laptops_worktrees(Withheld withheld, const remote::Laptop& laptop,
                                const std::vector<protocol::Worktree>& worktrees);

// Leaves out what this task's own rules hide, which the laptop may not know.
Result<LaptopsTree> take_from_laptop(const remote::Laptop& laptop, const Path& scratch, const Withheld& tasks_rules,
                                     HostEnd& end);
Result<> give_to_laptop(const remote::Laptop& laptop, const Path& scratch, const TreeSource& tree);

}  // namespace berm::cli
