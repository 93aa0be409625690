#include "rig/tidying.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/tree.hpp"
#include "task/launch/lent_files.hpp"

namespace berm::rig {
namespace {

bool is_held(const Path& loan) {
    const auto folder = open_file(loan, O_RDONLY | O_DIRECTORY);
    return folder && flock(folder->get(), LOCK_EX | LOCK_NB) != 0;
}

std::vector<protocol::Fact> tasks_with_loans(const Host& host, const Shelf& shelf) {
    std::vector<protocol::Fact> tasks;
    for (const auto& store : Store::all(host.data)) {
        for (const auto& name : store.task_names()) {
            const auto task = store.load(name);
            const Path loan = task ? task->record.options.last(setting::loan).value_or("") : "";
            if (shelf.folder().contains(loan)) tasks.push_back({name, loan.name()});
        }
    }
    return tasks;
}

}  // namespace

Result<protocol::StillLent> tidy_shelf(const Host& host, const Shelf& shelf) {
    protocol::StillLent kept;
    const auto loans = names_in(shelf.loan(""));
    // In this order, since a call lets go of its loan only once the task is on record.
    std::ranges::copy_if(loans, std::back_inserter(kept.loans),
                         [&](const std::string& name) { return is_held(shelf.loan(name)); });
    kept.tasks = tasks_with_loans(host, shelf);
    for (const auto& task : kept.tasks) kept.loans.push_back(task.value);

    Strings contexts;
    for (const auto& agent : names_in(latest_contexts(shelf)))
        contexts.push_back(contents_of(latest_contexts(shelf) / agent));
    for (const auto& name : loans) {
        const auto folder = shelf.loan(name);
        if (!contains(kept.loans, name)) TRY(remove_tree(folder));
        const auto items = contents_of(folder / "items");
        for (const auto item : split(items, '\n')) kept.items.emplace_back(item);
        for (const auto& file : names_in(folder)) {
            if (file.starts_with("agent-")) contexts.push_back(contents_of(folder / file));
        }
    }
    for (const auto& digest : names_in(shelf.context(""))) {
        if (!contains(contexts, digest)) TRY(remove_tree(shelf.context(digest)));
    }
    for (const auto& item : names_in(shelf.item(""))) {
        if (contains(kept.items, item)) continue;
        // No task names the item, so no sandbox has a layer of it.
        for (const auto& store : Store::all(host.data)) {
            const auto layers = store.layers();
            for (const auto& id : layers.in_slot(slot_of_lent(item))) TRY(remove_tree(layers.path_of(id)));
        }
        TRY(remove_tree(shelf.item(item)));
    }
    return kept;
}

}  // namespace berm::rig
