#include "task/tools/after_taking.hpp"

#include "settings/path_presets.hpp"
#include "task/tools/git_hooks.hpp"

namespace berm::tools {
namespace {

constexpr std::string_view hooks_brought = "the project's git hooks run inside";
constexpr std::string_view own_commit_mark = "committed what was left, without git's hooks, as ";

// Commits are told by their time and subject, which last through a rebase.
Strings marks_of(const Git& git, const Strings& revisions) {
    Strings words{"rev-list", "--no-commit-header", "--format=%at %s", "--ignore-missing"};
    append(words, revisions);
    const auto listed = git.run(words).value_or("");
    const auto lines = split(listed, '\n');
    return {lines.begin(), lines.end()};
}

Strings why_hooks_were_missed(const Git& git, const Task& task, const Work& work, Landing landing) {
    bool were_brought = false;
    bool was_merged = false;
    Strings own;
    Strings skipping;
    best_effort(for_each_event(task.folder.log_file(), [&](const LoggedEvent& event) {
        const std::string_view subject = event.subject;
        if (event.kind == "command" && subject.starts_with(skipped_hooks_mark))
            skipping.push_back(fmt::format("`{}`", after(subject, skipped_hooks_mark).substr(0, 60)));
        if (event.kind != "task") return;
        were_brought = were_brought || subject == hooks_brought;
        was_merged = was_merged || subject.starts_with("merged ");
        // What an earlier merge took was spoken of then.
        if (subject == hooks_brought && std::exchange(was_merged, false)) skipping.clear();
        if (const auto id = after(subject, own_commit_mark); is_object_id(id)) own.emplace_back(id);
    }));
    if (!were_brought) return {"the task did not have them"};
    if (task.record.loop) return {"berm makes a loop's commits"};
    Strings reasons;
    if (landing.is_squashed || task.record.markers_in_history) reasons.emplace_back("berm made the squashed commit");
    if (!own.empty()) {
        own.insert(own.begin(), "--no-walk");
        const auto taken = marks_of(git, {work.tip.str(), "^" + work.base.str()});
        if (std::ranges::any_of(marks_of(git, own), [&](const std::string& mark) { return contains(taken, mark); }))
            reasons.emplace_back("berm committed what the task left uncommitted");
    }
    if (!skipping.empty()) reasons.push_back("the task ran " + some_of(skipping));
    return reasons;
}

Strings installs_for(const std::vector<Change>& changes) {
    constexpr std::size_t most = 5;
    Strings remarks;
    for (const auto& change : changes) {
        const auto folder = change.path.parent();
        if (change.kind == 'D' || remarks.size() == most || mentions(folder.str(), "node_modules")) continue;
        const auto command = join(path_preset("install." + change.path.name()), " ");
        if (command.empty()) continue;
        remarks.push_back(fmt::format("{} changed, and what the task installed stayed inside. Run `{}`{}", change.path,
                                      command, folder.empty() ? "" : " in " + folder.str()));
    }
    return remarks;
}

}  // namespace

void note_hooks_brought(const TaskFolder& folder) {
    folder.log(EventKind::task, hooks_brought);
}

void note_own_commit(const Repository& repository, const TaskFolder& folder, const ObjectId& commit) {
    if (find_hooks(repository).checks_commits) folder.log(EventKind::task, std::string(own_commit_mark) + commit.str());
}

Strings remarks_on_taking(const Repository& repository, const Task& task, const Work& work, const Taken& taken,
                          Landing landing) {
    auto remarks = landing.is_in_checkout ? installs_for(taken.changes) : Strings{};
    if (taken.as != Taken::As::commits || !find_hooks(repository).checks_commits) return remarks;
    if (const auto reasons = why_hooks_were_missed(repository.git, task, work, landing); !reasons.empty()) {
        remarks.push_back(fmt::format(
            "not every commit has been through the project's git hooks: {}. berm runs no hook on the host, so run "
            "their checks yourself",
            join(reasons, "; ")));
    }
    return remarks;
}

}  // namespace berm::tools
