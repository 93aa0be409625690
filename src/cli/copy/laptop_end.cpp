#include "cli/copy/laptop_end.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/tree.hpp"
#include "transfer/unpacker.hpp"

namespace berm::cli {

using namespace protocol;

Result<GatheredTree> GatheredTree::from(const Path& scratch, const TreeSource& tree) {
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    auto file = TRY(open_file(folder.path() / "tree", O_RDWR | O_CREAT | O_EXCL));
    TRY(remove_tree(folder.path() / "tree"));
    auto room = TRY(free_space(folder.path())) / 2;
    const auto store = [&](const TreeMessage& message) -> Result<> {
        std::string frame;
        encode(message, frame);
        if (frame.size() > room) return fail("the copy would take over half of the rig's free disk. Copy a part of it");
        room -= frame.size();
        return write_all(file.get(), frame);
    };
    // A finished task gives two trees, its branch's and what it kept, which become one here.
    bool is_whole = false;
    TRY(tree([&](const TreeMessage& message) {
        is_whole = std::holds_alternative<Done>(message);
        return is_whole ? Result<>{} : store(message);
    }));
    if (!is_whole) return fail("the copy was cut short, so nothing was written");
    TRY(store(Done{}));
    return GatheredTree(std::move(file));
}

Result<> GatheredTree::give_to(const transfer::Sink& sink) const {
    TRY(check(lseek(file_.get(), 0, SEEK_SET), "rewind a copy"));
    return transfer::replay(file_, sink);
}

Withheld with_laptops_worktrees(Withheld withheld, const remote::Laptop& laptop,
                                const std::vector<Worktree>& worktrees) {
    for (const auto& [top, checkout] : worktrees) withheld.add_worktree({laptop.on_rig(top), laptop.on_rig(checkout)});
    return withheld;
}

Result<LaptopsTree> take_from_laptop(const remote::Laptop& laptop, const Path& scratch, const Withheld& tasks_rules,
                                     HostEnd& end) {
    TRY(laptop.send(BeginCopy{}));
    const auto source = TRY(laptop.link.expect<CopySource>(for_ever));
    const auto withheld = with_laptops_worktrees(tasks_rules, laptop, source.worktrees);
    const auto top = laptop.on_rig(source.real);
    if (withheld.is_hidden(top, source.is_folder)) return refuse("{} {}", source.real, Withheld::objection_to_hidden);
    auto tree = TRY(GatheredTree::from(scratch, [&](const transfer::Sink& sink) -> Result<> {
        for (bool is_skipping = false;;) {
            auto message = TRY(laptop.receive());
            const auto part = narrowed<TreeMessage>(message);
            if (!part) return unexpected(message);
            if (std::holds_alternative<Done>(*part)) return sink(*part);
            if (const auto* entry = std::get_if<Put>(&*part)) {
                is_skipping = withheld.is_hidden(top / entry->path, entry->kind == Put::Kind::folder);
                if (is_skipping && !withheld.is_hidden((top / entry->path).parent(), true))
                    end.note_left_out(Withheld::objection_to_hidden, entry->path);
            }
            if (!is_skipping) TRY(sink(*part));
        }
    }));
    // All of it is here, so the loss of the laptop must not stop the copy halfway.
    best_effort(std::signal(SIGHUP, SIG_IGN));
    return LaptopsTree{source, std::move(tree)};
}

Result<> give_to_laptop(const remote::Laptop& laptop, const Path& scratch, const TreeSource& tree) {
    const auto gathered = TRY(GatheredTree::from(scratch, tree));
    TRY(laptop.send(BeginCopy{}));
    TRY(gathered.give_to([&](const TreeMessage& message) {
        return std::visit([&](const auto& part) { return laptop.send(part); }, message);
    }));
    TRY(laptop.receive());
    return {};
}

}  // namespace berm::cli
