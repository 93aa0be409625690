#include "verdict/attempts/choice.hpp"

#include "base/tree.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/worktree.hpp"

namespace berm {
namespace {

// What `resume`, `merge`, `review`, `log` and `transcript` read from a task's folder. Ignored files can be huge, and
// stay behind.
constexpr std::array copied_with_a_choice{"conversation", "memory",       "agent-files",     "agent-files-given",
                                          "output",       "rounds.jsonl", "transcript.jsonl"};

// The ref of a worktree that was left behind belongs to the task that opened it.
Result<> copy_pins(const Git& git, const TaskName& from, const TaskName& to) {
    std::map<std::string, std::string> orders;
    for (const auto& [ref, commit] : TRY(list_refs(git, {to.pin_prefix()}))) orders[ref] = "delete " + ref;
    for (const auto& [ref, commit] : TRY(list_refs(git, {from.pin_prefix()}))) {
        const auto copy = to.pin_prefix() + ref.substr(from.pin_prefix().size());
        orders[copy] = fmt::format("update {} {}", copy, commit);
    }
    orders.erase(to.pin_prefix() + "left-at");
    std::string text;
    for (const auto& [ref, order] : orders) text += order + "\n";
    TRY(git.run({"update-ref", "--stdin"}, text));
    return {};
}

Result<> copy_submodule_refs(const Project& project, const TaskRecord& from, const TaskName& to) {
    for (const auto& prefix : from.submodules) {
        const auto top = project.checkout_of(from).top / prefix;
        if (!exists(top / ".git")) continue;
        const auto git = TRY(Repository::at(top)).git;
        const auto tip = TRY(find_ref(git, from.name.branch_ref()));
        TRY(tip ? set_ref(git, to.branch_ref(), *tip) : delete_refs(git, {to.branch_ref()}));
        TRY(copy_pins(git, from.name, to));
    }
    return {};
}

// The attempt's record, but for what is about the main task itself. The main task's gates stay as the user set them.
TaskRecord record_after_choice(const TaskRecord& main, TaskRecord record) {
    record.name = main.name;
    record.created = main.created;
    record.sandbox_number = main.sandbox_number;
    record.worktree = main.worktree;
    record.kept = {};
    record.kept_layers.clear();
    record.taken.reset();
    record.taken_as.reset();
    const auto gates = affecting(record.options, SettingSpec::verdict);
    for (const auto& [name, values] : gates.values()) record.options.remove(*setting_with_option(name));
    record.options = record.options.followed_by(affecting(main.options, SettingSpec::verdict));
    return record;
}

}  // namespace

Result<std::optional<std::string>> own_work_of(const Project& project, const Task& main) {
    const auto& git = project.repository.git;
    if (main.record.taken) return "its work has been taken";
    if (main.record.sandbox_number != 0) return "it has been resumed on its own";
    if (TRY(has_edits_in_worktree(main.record))) return fmt::format("{} has edits", main.record.worktree);
    const auto tip = TRY(find_ref(git, main.name().branch_ref()));
    const auto attempts = TRY(read_attempts(main.folder.path())).value();
    if (!tip || tip == main.record.start || tip->str() == attempts.given_tip) return std::nullopt;
    // A choice that was cut short may have moved the branch.
    for (const auto& attempt : TRY(attempts_of(main))) {
        if (TRY(find_ref(git, attempt.task.name().branch_ref())) == tip) return std::nullopt;
    }
    return fmt::format("{} has commits of its own", main.name().branch());
}

Result<> choose_attempt(const Project& project, Task& main, std::size_t number, Chooser chooser) {
    auto all = TRY(attempts_of(main));
    const auto found = std::ranges::find(all, number, [](const Attempt& one) { return one.membership.number; });
    if (found == all.end()) return fail("{0} has no attempt {1}. `berm compare {0}` lists them", main.name(), number);
    auto& attempt = found->task;
    if (const auto why = TRY(own_work_of(project, main))) {
        return refuse("{0} keeps its result, since {1}. `berm merge {2}` takes that attempt directly", main.name(),
                      *why, attempt.name());
    }
    TRY(hold_settled(project, attempt));

    auto attempts = TRY(read_attempts(main.folder.path())).value();
    attempts.chosen.reset();
    TRY(save_attempts(main.folder, attempts));
    const auto tip = TRY(find_ref(project.repository.git, attempt.name().branch_ref())).value_or(attempt.record.start);
    auto record = record_after_choice(main.record, attempt.record);
    TRY(move_branch(project, record, tip));
    TRY(copy_pins(project.repository.git, attempt.name(), main.name()));
    TRY(copy_submodule_refs(project, attempt.record, main.name()));
    for (const auto* name : copied_with_a_choice) {
        const auto original = attempt.folder.path() / name;
        TRY(remove_tree(main.folder.path() / name));
        if (exists(original)) TRY(copy_tree(original, main.folder.path() / name));
    }
    main.record = std::move(record);
    TRY(main.save());
    TRY(save_attempts(main.folder, {attempts.count, number, chooser == Chooser::user, tip.str()}));
    main.folder.log(EventKind::task,
                    fmt::format("{} chose attempt {}", chooser == Chooser::user ? "the user" : "the ranking", number));
    return {};
}

Result<> renew_choice(const Project& project, Task& main, const Ranking& ranking) {
    if (TRY(own_work_of(project, main))) return {};
    const auto attempts = TRY(read_attempts(main.folder.path())).value();
    if (attempts.chosen && attempts.is_users_choice)
        return choose_attempt(project, main, *attempts.chosen, Chooser::user);
    const auto best = std::ranges::find_if(ranking.rows, [](const AttemptRow& row) { return row.state != "running"; });
    return best == ranking.rows.end() ? Result<>{} : choose_attempt(project, main, best->number, Chooser::ranking);
}

Strings describe_choice(const TaskName& main, const Attempts& attempts, const Ranking& ranking) {
    const auto& rows = ranking.rows;
    const auto chosen = std::ranges::find(rows, attempts.chosen.value_or(0), &AttemptRow::number);
    if (chosen == rows.end()) return {"no attempt is chosen yet"};
    auto text = fmt::format("{} has attempt {}", main, chosen->number);
    if (chosen != rows.begin()) {
        text += fmt::format(". `berm compare {} --choose {}` takes the best", main, rows.front().number);
    } else if (chosen->steps_done != 0 && chosen->commit != attempts.given_tip) {
        text += fmt::format(", as it was earlier. `berm compare {} --choose {}` takes it as it is now", main,
                            chosen->number);
    } else if (!chosen->green) {
        text += ", which came closest. No attempt is green";
    } else if (rows.size() > 1 && (rows[1].behind_on == "size" || rows[1].behind_on == "number")) {
        text += fmt::format(", but the tests favour it no more than attempt {}. Read both", rows[1].number);
    } else {
        text += ", the best";
    }
    Strings lines{text};
    if (ranking.cross_tested.empty())
        lines.push_back(fmt::format("the attempts have not run each other's tests. `berm compare {}` runs them", main));
    return lines;
}

}  // namespace berm
